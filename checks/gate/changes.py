"""How today's files stand to those that the live model learned from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tfx_linear.checks.gate.columns import FEWEST_ROWS
from tfx_linear.data.ids import Ids
from tfx_linear.data.schema.layout import Ingested, IngestedFile, Layout
from tfx_linear.data.shards import Part, narrowed, parts


@dataclass(frozen=True)
class Changes:
    new: list[IngestedFile]
    # The newest file of some size that has passed. It shows what is normal since a change was accepted.
    latest_known: IngestedFile | None
    replaced: dict[str, int]  # The digest and size of each of the live model's files that is no longer there.

    @classmethod
    def of(cls, ingested: Ingested, learned: Mapping[str, int], accepted: Collection[str]) -> "Changes":
        files, passed = [file for file in ingested.files if file.shards or file.unlabelled], {*learned, *accepted}
        known = [file for file in files if file.digest in passed and sum(file.rows.values()) >= FEWEST_ROWS]
        present = {file.digest for file in files}
        replaced = {digest: size for digest, size in learned.items() if digest not in present}
        return cls([file for file in files if file.digest not in passed], next(reversed(known), None), replaced)


def stand_in_rows(
    ingested: Ingested, live: Layout, learned: Collection[str], known_ids: Ids | None
) -> tuple[list[Part], list[list[Part]], Layout] | None:
    """For reference rows that a model never kept, or that are gone: its test rows and its files among today's data."""
    if (live.label, live.exposure) != (ingested.layout.label, ingested.layout.exposure):
        return None
    features = [column for column in ingested.layout.features if column in live.features]
    known = [file for file in ingested.files if file.digest in learned]
    test, files = parts(known, "test"), [parts([file], "train", "test") for file in known]
    if known_ids and not any(files):
        files = [narrowed(parts(ingested.files, "train", "test"), known_ids.has_row_or_group)]
    test = test or next(filter(None, reversed(files)), [])
    return (test, files, ingested.layout.model_copy(update={"features": features})) if test else None
