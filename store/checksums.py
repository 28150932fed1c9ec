"""The list of a model's files with their SHA-256, as `sha256sum --check` reads it."""

import hashlib
import re
from pathlib import Path

from tfx_linear.store.remote import AnyPath

CHECKSUMS = Path("assets.extra/SHA256SUMS")
GRAPH = Path("saved_model.pb")


def model_files(folder: Path) -> list[Path]:
    """The list comes first and the graph last. So a copy cut short fails its list, and has nothing to load."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(names, key=lambda name: (name != CHECKSUMS, name == GRAPH, name))


def write_checksums(folder: Path) -> None:
    names = [name for name in model_files(folder) if name != CHECKSUMS]
    (folder / CHECKSUMS).parent.mkdir(exist_ok=True)
    (folder / CHECKSUMS).write_text("".join(f"{_digest(folder / name)}  {name}\n" for name in names), "utf-8")


def damaged_file(folder: AnyPath) -> Path | None:
    """The first that is missing or differs. Release 0.1.0 wrote no list, and its models pass."""
    if not (folder / CHECKSUMS).exists():
        return None
    text = (folder / CHECKSUMS).read_bytes().decode(errors="replace")
    if not re.fullmatch(r"([0-9a-f]{64}  [^\0\n]+\n)+", text) or not text.endswith(f"  {GRAPH}\n"):
        return CHECKSUMS
    listed = (line.split("  ", 1) for line in text.splitlines())
    return next((Path(name) for digest, name in listed if _digest(folder / name) != digest), None)


def _digest(path: AnyPath) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None
