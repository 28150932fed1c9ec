"""The records that the history lacks, read off the cards in the push path.

The two folders part when a run dies just after its push, or when either is restored or lost. What is served counts, so
the history is brought to end with the live model. Verdicts that were reached beside another one then no longer stand.
"""

from datetime import datetime
from typing import Any

from tfx_linear.store.history import History, Record
from tfx_linear.store.versions import PushPath


def missing_records(history: History, versions: PushPath) -> list[Record]:
    """Oldest first. The first may complete the history's last record."""
    live = versions.live()
    served = next((record for record in history.newest_first() if record.version), None)
    if live is None or (served and _tells_of(served, live, versions.card(live))):
        return []
    known = served.version if served else None
    newer = [version for version in versions.all() if version > (known or 0)]
    records, last = [], next(history.newest_first(), None)
    for version in newer or [live]:
        last = _record_of(version, versions.card(version), last, is_new=bool(newer))
        records.append(last)
    return records


def _tells_of(record: Record, version: int, card: dict[str, Any]) -> bool:
    """A rollback has no fingerprint, and nor has a card that cannot be read."""
    fingerprints = {record.fingerprint, card.get("fingerprint", "")} - {""}
    return record.version == version and len(fingerprints) < 2


def _record_of(version: int, card: dict[str, Any], last: Record | None, is_new: bool) -> Record:
    is_rollback = is_new and card.get("version") not in (None, version)
    origin = card.get("run"), card.get("fingerprint")
    if last and last.status == "running" and not is_rollback and origin == (last.run, last.fingerprint):
        return last.model_copy(update={"status": "pushed", "version": version})
    following = last.run + 1 if last else 1
    record = Record(
        run=following,
        status="rolled_back",
        version=version,
        reasons=[f"Version {version} was found in the push path, which did not match this history."],
        metrics=card.get("metrics", {}),
    )
    if not is_rollback:
        record.status, record.fingerprint = "pushed", card.get("fingerprint", "")
        record.run = max(card.get("run") or 0, following)
        if is_new and "created" in card:
            record.started = datetime.fromisoformat(card["created"])
    return record
