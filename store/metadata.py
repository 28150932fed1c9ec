"""ML Metadata's file. No verdict depends on it, so a damaged one makes way for a new one."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

# A lock, a full disk or a missing permission is no fault of the file.
NOT_DAMAGE = re.compile("is locked|disk is full|disk I/O error|unable to open|readonly database")
PROPERTY_TYPES = set(range(1, 7))  # From INT to BOOLEAN.


def set_aside_if_damaged(path: Path, run: int) -> Path | None:
    """Its new name, which tells before which run that was."""
    if not path.exists() or not _is_damaged(path):
        return None
    names = (path.with_stem(f"{_stem_before(path, run)}{copy}") for copy in count(1))
    aside = next(name for name in names if not name.exists())
    # A journal that stayed behind would be played into the new file.
    for suffix in ("-journal", "-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    return aside


def set_aside_before(path: Path, run: int) -> list[Path]:
    return sorted(path.parent.glob(f"{_stem_before(path, run)}*{path.suffix}"))


def damage_notice(path: Path, aside: Path) -> str:
    return f"{path.name} was damaged, and is kept as {aside.name}. The lineage starts anew, and the history is whole."


def mark_deleted(path: Path, under: str) -> None:
    """Of the live artifacts with `under` in their path, those that are gone. What fails here, the next run does."""
    import ml_metadata as mlmd

    with suppress(mlmd.errors.StatusError, RuntimeError):
        store, states = _open(path), mlmd.proto.Artifact
        live = (one for one in store.get_artifacts() if one.state == states.LIVE and under in one.uri)
        gone = [one for one in live if not os.path.exists(one.uri)]
        for artifact in gone:
            artifact.state = states.DELETED
        store.put_artifacts(gone)


def _open(path: Path) -> Any:
    import ml_metadata as mlmd  # Late, because an unchanged run has no use for it.

    return mlmd.MetadataStore(mlmd.proto.ConnectionConfig(sqlite={"filename_uri": str(path)}))


def _stem_before(path: Path, run: int) -> str:
    return f"{path.stem}.damaged-{run}-"


def _is_damaged(path: Path) -> bool:
    import ml_metadata as mlmd

    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            # This also fails on an emptied file, which to SQLite is a sound one.
            kinds = {kind for (kind,) in database.execute("SELECT data_type FROM TypeProperty")}
            if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                return True
        # SQLite checks pages and indexes. Of what the rows mean, a run needs only the schema and the types.
        store = _open(path)
        store.get_artifact_types(), store.get_execution_types(), store.get_context_types()
    except (sqlite3.Error, mlmd.errors.StatusError, RuntimeError, ValueError) as error:
        return not NOT_DAMAGE.search(str(error))
    return not kinds <= PROPERTY_TYPES
