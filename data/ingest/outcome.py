"""What the split came to: faults that leave nothing to train or test on, and notices."""

from collections import Counter
from collections.abc import Sequence

from tfx_linear.data.ingest.sharding import SPLITS, RowCounts
from tfx_linear.data.names import counted, listed, quoted
from tfx_linear.data.schema.layout import Choices, Split
from tfx_linear.spec.errors import InputError


def check_sides(files: list[RowCounts], choices: Choices, is_bounded: bool, splits: Sequence[Split] = SPLITS) -> None:
    total = sum(rows for file in files for rows in file.rows.values())
    if not total:
        raise InputError(f"data.label: no row has a value in {quoted(choices.label)}.")
    for split in splits:
        if not any(file.rows[split] for file in files):
            few = (
                f"{quoted(choices.by)} has too few groups"
                if choices.by
                else f"{counted(total, 'labelled row')} are too few"
            )
            raise InputError(
                f"data.split: no row is left to {split} on: {few}. Add rows, change data.split.test, or give test rows"
                " under data.test_path."
            )
        if not any(file.weights[split] for file in files):
            raise InputError(f"data.weight: every {split} row has a weight of 0 in {quoted(choices.weight)}.")
    if is_bounded and not any(file.label_total for file in files):
        raise InputError(
            f"data.label: {quoted(choices.label)} is 0 in every training row, so there is no rate to learn. Add rows."
        )


def untrained_classes(files: list[RowCounts]) -> Counter[str]:
    """The classes that have only test rows, with the number of those."""
    trained = {name for file in files for name in file.classes["train"]}
    tested = sum((file.classes["test"] for file in files), Counter[str]())
    return Counter({name: count for name, count in tested.items() if name not in trained})


def notices_of_unlabelled(files: list[RowCounts]) -> list[str]:
    unlabelled = sum(file.unlabelled for file in files)
    return [f"dropped {counted(unlabelled, 'row')} without a label"] if unlabelled else []


def notices_of_rows(files: list[RowCounts], untrained: Counter[str]) -> list[str]:
    notices = notices_of_unlabelled(files)
    if untrained:
        notices.append(
            f"left out the class{'es' * (len(untrained) > 1)} {listed(untrained)}: too rare to reach the training side"
            f" ({counted(untrained.total(), 'row')}, all on the test side)"
        )
    trained, tested = ({name for file in files for name in file.classes[split]} for split in SPLITS)
    if untested := sorted(trained - tested):
        noun, verb = ("class", "is") if len(untested) == 1 else ("classes", "are")
        notices.append(f"the {noun} {listed(untested)} {verb} too rare to reach the test side, and {verb} not scored")
    return notices
