"""A spec with its own output folder, and our commands on it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.processes import TFX_LINEAR, Measured, measure

CURVES = ("features.curves=auto", "features.pairs=auto")
_VERDICTS = (0, 4)  # A model that is rejected has been through every step.


@dataclass(frozen=True)
class Project:
    spec: Path
    output: Path
    settings: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, data: Path, output: Path, *settings: str) -> "Project":
        """A logistic model of `y`."""
        spec = output.with_name(f"{output.name}.yaml")
        spec.write_text(json.dumps({"data": {"path": str(data), "label": "y"}, "model": {"type": "logistic"}}))
        return cls(spec, output, settings)

    def with_settings(self, *settings: str) -> "Project":
        return Project(self.spec, self.output, self.settings + settings)

    def command(self, name: str, *arguments: object) -> list[object]:
        settings = [f"--set={setting}" for setting in (f"output={self.output}", *self.settings)]
        return [TFX_LINEAR, name, self.spec, *arguments, *settings]

    def emptied(self) -> "Project":
        shutil.rmtree(self.output, ignore_errors=True)
        return self

    def run(self) -> Measured:
        return measure(*self.command("run", "--json"), exit_codes=_VERDICTS)

    def cold_run(self) -> Measured:
        return self.emptied().run()
