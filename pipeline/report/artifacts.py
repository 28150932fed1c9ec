"""Where a run that reached its verdict left the things that its report shows."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Artifacts:
    examples: Path
    anomalies: Path
    model: Path
    evaluation: Path
