"""The columns of all files under one name each, and the spec's keys resolved to those names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from tfx_linear.data.formats.header import ABOVE_HEADER_ADVICE, header_hint
from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.names import Names, fold, quoted
from tfx_linear.data.parsing.cells import is_numeric
from tfx_linear.data.schema.evidence import Evidence
from tfx_linear.data.schema.layout import Choices, Layout, Reading
from tfx_linear.data.schema.notations import ShownMarks, choose_notation, differ_by_file
from tfx_linear.data.sources.files import USUAL_LABELS
from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.keys import ColumnType, DataSpec, FeaturesSpec

DATE_PARTS = ("month", "weekday", "hour")
# The keys of `features` that make terms of columns, and the types that each takes.
TYPES_BY_KEY = {
    "buckets": ["number"],
    "crosses": ["number", "category", "date"],
    "curves": ["number", "category", "date"],
    "pairs": ["number", "category", "date"],
    "monotone": ["number"],
}
KEYS_WITH_PARTS = ("crosses", "pairs")


def settle_names(headers: list[list[str]], preferred: list[str]) -> list[str]:
    """Each column once, in order of appearance. It is spelled as the live model or the spec does, if they name it."""
    names: list[str] = []
    for header in dict.fromkeys(map(tuple, headers)):
        known = set(Names(names).positions(list(header)).values())
        names += [name for index, name in enumerate(header) if index not in known and name]
    written = Names(names)
    spellings = {written.find(name): name for name in reversed(preferred)}
    return [spellings.get(name, name) for name in names]


def named_columns(data: DataSpec, features: FeaturesSpec, carry: Sequence[str], live: Layout | None) -> list[str]:
    """The spellings that callers will look columns up by, most binding first."""
    held = [column.name for column in (*live.features, live.label, *live.carried)] if live else []
    shaped = [name for _, name in _shaped_columns(features)]
    dates = [stem for name in shaped for stem, _, part in [name.rpartition(".")] if part in DATE_PARTS]
    return [*held, *shaped, *dates, *carry, *filter(None, [data.label, data.weight, data.exposure])]


def _shaped_columns(features: FeaturesSpec) -> list[tuple[str, str]]:
    """Each key of `TYPES_BY_KEY`, with each name that it lists."""
    pairs = features.pairs if isinstance(features.pairs, list) else []
    names: dict[str, Iterable[str]] = {
        "buckets": features.buckets,
        "crosses": chain(*features.crosses),
        "curves": features.curves if isinstance(features.curves, list) else [],
        "pairs": chain(*pairs),
        "monotone": features.monotone,
    }
    return [(key, name) for key, listed in names.items() for name in listed]


class Catalog:
    def __init__(self, names: list[str], files: list[ScannedFile]) -> None:
        self.files = files
        self.evidence = {
            name: Evidence(
                name,
                [file.profile(name) for file in files if name in file.positions and not file.is_test],
                [file.profile(name) for file in files if name in file.positions and file.is_test],
            )
            for name in names
        }
        self.image_shape, self.csv = files[0].scan.image_shape, files[0].job.csv
        for name, one in self.evidence.items():
            if self.has_thousands_points(name, one.type):
                train, test = ([profile.with_thousands_points() for profile in side] for side in (one.train, one.test))
                self.evidence[name] = Evidence(name, train, test)

    def reading(self, name: str, kind: ColumnType, is_declared: bool = False) -> Reading:
        evidence = self.evidence[name]
        if kind != "number":
            return evidence.reading(kind)
        notation = choose_notation(evidence.whole, self.csv, self._shown_marks, is_declared)
        if evidence.whole.amounts and differ_by_file([*evidence.train, *evidence.test], self.csv):
            notation = notation._replace(decimal=".", thousands="", comma_too=True)
        return evidence.reading(kind, notation)

    def has_thousands_points(self, name: str, kind: ColumnType) -> bool:
        """Whether the table's other columns have settled that this one's 1.234 is 1234."""
        return bool(self.evidence[name].whole.grouped) and self.reading(name, kind).thousands == "."

    @cached_property
    def _shown_marks(self) -> ShownMarks:
        return ShownMarks.of((one.whole for one in self.evidence.values() if one.type == "number"), self.csv)

    def files_without(self, name: str) -> list[ScannedFile]:
        return [file for file in self.files if name not in file.positions]

    def header_hint(self, label: str) -> str:
        """A sentence to append where the label is not found, if the header may be to blame."""
        file = self.files[0]
        for rows in islice(file.read_rows(), 1 if file.scan.header_line else 0):
            texts = (cells[:30].to_pylist() for cells in rows.columns if not is_numeric(cells))
            for cells, line in zip(zip(*texts, strict=True), rows.lines, strict=False):
                if fold(label) in (fold(cell) for cell in cells if cell):
                    return f"\n  That name stands on line {line}. {ABOVE_HEADER_ADVICE} to {line - 1}."
        return header_hint(file.scan.header, file.scan.header_line)


@dataclass(frozen=True)
class Request:
    """What the spec asks for, under the catalog's names."""

    choices: Choices
    time: str | None
    carry: list[str]
    shaped: list[tuple[str, str, list[str]]]  # A key, a column that it names, and the types that it may have.


def resolve(
    catalog: Catalog, data: DataSpec, features: FeaturesSpec, carry: Sequence[str], live: Layout | None
) -> Request:
    """A column that the live model knew may be gone from all files. That is bad data, and not a bad spec."""
    known = [*live.origin.readings, *live.ignored, *live.origin.choices.ignore] if live else []
    present, former = Names(catalog.evidence), Names(known)
    reasons: list[str] = []

    def find(key: str, name: str) -> str:
        found = present.find(name) or former.find(name)
        if found is None:
            advice = did_you_mean(name, catalog.evidence)
            reasons.append(f"{key}: {catalog.files[0].name} has no column {quoted(name)}.{advice}")
        return found or name

    def optional(key: str, name: str | None) -> str | None:
        return None if name is None else find(key, name)

    def member(key: str, name: str) -> tuple[str, str, list[str]]:
        stem, _, part = name.rpartition(".")
        is_part = key in KEYS_WITH_PARTS and part in DATE_PARTS and not present.find(name)
        place = f"features.{key}"
        return place, find(place, stem if is_part else name), ["date"] if is_part else TYPES_BY_KEY[key]

    label = find("data.label", _label_name(data, catalog))
    if reasons and (hint := catalog.header_hint(label)):
        raise InputError(f"data.label: {catalog.files[0].name} has no column {quoted(label)}.{hint}")
    shaped = [member(key, name) for key, name in _shaped_columns(features)]
    choices = Choices(
        label=label,
        weight=optional("data.weight", data.weight),
        exposure=optional("data.exposure", data.exposure),
        by=optional("data.split.by", data.split.by),
        use=features.use and list(dict.fromkeys(find("features.use", name) for name in features.use)),
        ignore=[find("features.ignore", name) for name in features.ignore],
        types={find("features.types", name): kind for name, kind in features.types.items()},
        missing={find("features.missing", name): values for name, values in features.missing.items()},
        derived=sorted({name for _, name, _ in shaped}),
        positive=data.positive,
        classes=data.classes,
        label_map=data.label_map,
    )
    time = optional("data.split.time", data.split.time)
    carried = list(dict.fromkeys(find("evaluate.slices", name) for name in carry))
    if reasons := list(dict.fromkeys(reasons)) + _conflicts(choices):
        raise InputError(*reasons)
    return Request(choices, time, carried, shaped)


def _label_name(data: DataSpec, catalog: Catalog) -> str:
    label = data.label or USUAL_LABELS.get(data.dataset or "") or ("label" if catalog.image_shape else None)
    if label is None:
        raise InputError(f"data.label: is required: the column to predict.{did_you_mean('', catalog.evidence)}")
    return label


def _conflicts(choices: Choices) -> list[str]:
    use = choices.use or []
    reasons = [f"features.use: {quoted(name)} is under features.ignore too." for name in use if name in choices.ignore]
    if choices.label in use:
        reasons.append(f"features.use: {quoted(choices.label)} is the label, and would give itself away.")
    if choices.weight == choices.label:
        reasons.append(f"data.weight: {quoted(choices.label)} is the label. Name another column.")
    if choices.exposure in use:
        reasons.append(
            f"features.use: {quoted(choices.exposure)} is the exposure, which is never a feature. Take it out."
        )
    if choices.exposure == choices.label:
        reasons.append(f"data.exposure: {quoted(choices.label)} is the label. Name another column.")
    if choices.exposure and choices.exposure == choices.weight:
        reasons.append(
            f"data.weight: {quoted(choices.weight)} is the exposure, by which rows count already. Remove this key."
        )
    return reasons
