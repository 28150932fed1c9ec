"""Which columns a model uses, and as what. What the live model settled holds until the user changes it."""

from dataclasses import dataclass, field
from typing import cast

from tfx_linear.data import limits
from tfx_linear.data.catalog import Catalog, Request, header_hint
from tfx_linear.data.inference import COUNTER, ENOUGH_ROWS, IDENTIFIER, NEARLY_ALL, infer_type, is_mixture
from tfx_linear.data.layout import Choices, Layout, Reading
from tfx_linear.data.names import listed, quoted
from tfx_linear.data.profiles import Profile
from tfx_linear.data.scanning import ScannedFile
from tfx_linear.spec.errors import InputError, InvalidData
from tfx_linear.spec.keys import ColumnType

IGNORED, UNLISTED, GROUPS, NEW = "in features.ignore", "not in features.use", "the groups of the split", "a new column"
PLURALS = {"number": "numbers", "date": "dates", "category": "words", "text": "text"}


@dataclass
class Columns:
    features: list[str] = field(default_factory=list)
    readings: dict[str, Reading] = field(default_factory=dict)  # Of every column that is read.
    ignored: dict[str, str] = field(default_factory=dict)
    split_by: str | None = None
    split_columns: list[Reading] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class ColumnChooser:
    def __init__(self, catalog: Catalog, request: Request, live: Layout | None, accept_data: bool) -> None:
        self._catalog, self._request, self._choices = catalog, request, request.choices
        self._live, self._accept_data = live, accept_data
        self._held = None if accept_data else live
        self._held_features = {column.name for column in self._held.features} if self._held else set()
        self._columns = Columns()
        self._faults: list[str] = []
        self._changes: list[str] = []  # Against the live model.

    def choose(self, predicts_number: bool) -> Columns:
        choices, columns = self._choices, self._columns
        self._read_label(predicts_number)
        if choices.weight:
            self._read(choices.weight, "number")
        self._choose_features()
        for name in [*columns.features, *filter(None, [self._request.time]), *self._request.carry]:
            self._read(name)
        self._choose_split()
        self._raise_faults()
        self._check_uses()
        self._raise_faults()
        return columns

    def _raise_faults(self) -> None:
        if self._changes:
            raise InvalidData(*self._changes[:20])
        if self._faults:
            raise InputError(*self._faults[:20])

    def _choose_features(self) -> None:
        choices, columns = self._choices, self._columns
        held = [column.name for column in self._held.features] if self._held else []
        names = dict.fromkeys([*(choices.use or []), *held, *self._catalog.evidence])
        for name in names:
            if name != choices.label and (name != choices.weight or name in (choices.use or [])):
                reason = self._reason_to_leave_out(name)
                if reason is None:
                    columns.features.append(name)
                else:
                    columns.ignored[name] = reason
        if not columns.features:
            # In a table of x = 1, 2, 3 and y, the counter is what there is to learn from.
            columns.features = [name for name, reason in columns.ignored.items() if reason == COUNTER]
            columns.ignored = {name: reason for name, reason in columns.ignored.items() if reason != COUNTER}
        for reason in dict.fromkeys(columns.ignored.values()):
            if reason not in (IGNORED, UNLISTED):
                left_out = listed(name for name, other in columns.ignored.items() if other == reason)
                advice = " To use it, name it under features.types, or pass --accept-data" if reason == NEW else ""
                columns.notices.append(f"left out {left_out}: {reason}" + (f".{advice}" if advice else ""))

    def _reason_to_leave_out(self, name: str) -> str | None:
        choices = self._choices
        if name in choices.ignore:
            return IGNORED
        if choices.use is not None:
            return None if name in choices.use else UNLISTED
        if name == choices.by:
            return GROUPS
        if name in self._held_features:
            return None
        if self._held and _stance(self._held.origin.choices, name) == _stance(choices, name):
            return self._held.ignored.get(name, NEW)
        lacking = [file for file in self._catalog.files_without(name) if not file.is_test]
        if lacking and (self._live or lacking[0] is self._catalog.files[0]):
            return f"not in {lacking[0].name}"
        if self._is_image(name) or name in choices.derived:
            return None
        return self._catalog.evidence[name].uselessness(self._type_of(name), name in choices.types)

    def _is_image(self, name: str) -> bool:
        return bool(self._catalog.image_shape) and self._catalog.files[0].positions.get(name) == 0

    def _held_reading(self, name: str) -> Reading | None:
        if not self._held or self._held.origin.choices.types.get(name) != self._choices.types.get(name):
            return None
        before, now = self._held.origin.choices, self._choices
        has_same_role = all(
            (getattr(before, role) == name) == (getattr(now, role) == name) for role in ("label", "weight")
        )
        return self._held.origin.readings.get(name) if has_same_role else None

    def _type_of(self, name: str) -> ColumnType:
        evidence = self._catalog.evidence[name]
        if name in self._choices.types:
            return cast(ColumnType, self._choices.types[name])
        if self._accept_data and evidence.type in ("number", "date") and self._file_of_other_type(name, evidence.type):
            return "category"
        return evidence.type

    def _read_label(self, predicts_number: bool) -> None:
        """Classes that are all numbers are read as numbers, so that NA among them is a missing label."""
        name = self._choices.label
        if predicts_number:
            self._read(name, "number")
        elif self._is_everywhere(name):
            evidence = self._catalog.evidence[name]
            profile = evidence.whole
            numeric = profile.numbers == profile.filled and evidence.type == "number" and profile.most < 1e15
            self._columns.readings[name] = Reading(name=name, type="number" if numeric else "category")

    def _read(self, name: str, kind: ColumnType | None = None) -> None:
        if name in self._columns.readings or not self._is_everywhere(name):
            return
        evidence, held = self._catalog.evidence[name], self._held_reading(name)
        if self._is_image(name) or (held and held.type == "image"):
            reading = self._image_reading(name, held)
        elif held and kind in (None, held.type):
            reading = held.model_copy(
                update={"day_first": evidence.reading("date", day_first=held.day_first).day_first}
            )
            reading = reading if held.type == "date" else held
            self._check_held_type(held)
        else:
            declared = name in self._choices.types
            reading = evidence.reading(kind or self._type_of(name), drop_unit=declared)
            if not declared and not kind:
                self._check_mixture(reading)
        self._columns.readings[name] = reading

    def _image_reading(self, name: str, held: Reading | None) -> Reading:
        shape = held.shape if held else self._catalog.image_shape
        for file in self._catalog.files:
            if file.scan.image_shape != shape:
                (self._changes if held else self._faults).append(
                    f"{file.name} column {quoted(name)} has the shape {file.scan.image_shape}, where {shape} is needed."
                )
        return Reading(name=name, type="image", shape=shape)

    def _is_everywhere(self, name: str) -> bool:
        lacking = self._catalog.files_without(name)
        for file in lacking[:3]:
            lost = f"{file.name} has no column {quoted(name)}"
            hint = header_hint(file.scan.header, file.scan.header_line)
            if self._held and name in self._held.origin.readings:
                self._changes.append(f"{lost}, which the live model was built on.{hint}")
            else:
                advice = (
                    "\n  Add it to the file, or leave it out with features.ignore."
                    if name in self._columns.features
                    else ""
                )
                self._faults.append(
                    f"{lost}, which {'other files have' if name in self._catalog.evidence else 'the spec names'}.{hint or advice}"
                )
        return not lacking

    def _check_held_type(self, held: Reading) -> None:
        """A stray word is no change of type. It is refused later, with its line."""
        for file in self._catalog.files:
            profile = file.profile(held.name)
            if held.type in ("number", "date"):
                changed = _is_of_other_type(profile, cast(ColumnType, held.type))
            else:
                changed = held.words_only and profile.filled >= 5 and not profile.words
            if changed:
                now = "date" if profile.dates > profile.words else "number" if not profile.words else "category"
                example = profile.examples[0] if profile.examples else f"{profile.most:g}"
                self._changes.append(
                    f"{file.name} column {quoted(held.name)} has changed type: the live model has"
                    f" {PLURALS[held.type]} there, but this file has {PLURALS[now]}, such as {quoted(example)}."
                )

    def _file_of_other_type(self, name: str, kind: ColumnType) -> ScannedFile | None:
        having = (file for file in self._catalog.files if name in file.positions)
        return next((file for file in having if _is_of_other_type(file.profile(name), kind)), None)

    def _check_mixture(self, reading: Reading) -> None:
        name, evidence = reading.name, self._catalog.evidence[reading.name]
        if reading.type != "category" or evidence.whole.leading_zeros or not is_mixture(evidence.whole):
            return
        pure = [
            file
            for file in self._catalog.files
            if file.profile(name).numbers == file.profile(name).filled >= ENOUGH_ROWS
        ]
        wordy = [
            file for file in self._catalog.files if file.profile(name).words > NEARLY_ALL * file.profile(name).filled
        ]
        if pure and wordy and not self._accept_data:
            self._faults.append(
                f"{wordy[0].name} column {quoted(name)} holds words, such as {quoted(wordy[0].profile(name).examples[0])},"
                f" but {pure[0].name} has numbers there.\n  Mend the file, or set features.types.{name} to category."
            )
        self._columns.notices.append(
            f"{quoted(name)} mixes {'numbers' if evidence.whole.numbers else 'dates'} with words such as"
            f" {quoted(evidence.whole.examples[0])}, and is read as a category"
        )

    def _choose_split(self) -> None:
        """The live model's way holds under --accept-data too, so that its training rows stay out of the test."""
        columns, by = self._columns, self._choices.by
        origin = self._live.origin if self._live and self._live.origin.split_columns else None
        if by:
            self._is_everywhere(by)
            columns.split_by = by
        elif origin and not origin.choices.by:
            columns.split_by = origin.split_by
            if origin.split_by and self._held:
                self._is_everywhere(origin.split_by)
        else:
            columns.split_by = self._identifier()
        if columns.split_by:
            columns.readings.setdefault(columns.split_by, Reading(name=columns.split_by, type="category"))
        hashed = [
            columns.readings[name] for name in (*columns.features, self._choices.label) if name in columns.readings
        ]
        columns.split_columns = origin.split_columns if origin else hashed

    def _identifier(self) -> str | None:
        """Also one that the spec leaves out. The choice does not depend on the order of the columns."""
        evidence = self._catalog.evidence
        candidates = [
            evidence[name]
            for name in self._columns.ignored
            if not self._catalog.files_without(name)
            and evidence[name].uselessness(evidence[name].type, False) == IDENTIFIER
            and 2 * evidence[name].learned.filled > evidence[name].learned.rows
        ]
        best = min(candidates, key=lambda one: (not one.is_named_like_id, one.name.casefold()), default=None)
        return best.name if best else None

    def _check_uses(self) -> None:
        columns, request = self._columns, self._request
        types = {name: reading.type for name, reading in columns.readings.items()}
        if not columns.features:
            why = "; ".join(f"{quoted(name)} is {reason}" for name, reason in list(columns.ignored.items())[:6])
            self._faults.append(f"features.use: no column is left to learn from: {why or 'there is only the label'}.")
        uses = [("features.buckets", name, ("number",)) for name in request.buckets]
        uses += [
            ("features.crosses", name, ("date",) if part else ("number", "category", "date"))
            for name, part in request.crossed
        ]
        for key, name, allowed in uses:
            if name not in columns.features:
                self._faults.append(
                    f"{key}: {quoted(name)} is not a feature: it is {columns.ignored.get(name, 'the label or the weight')}."
                )
            elif types[name] not in allowed:
                self._faults.append(
                    f"{key}: needs a {' or '.join(allowed)}, and {quoted(name)} is read as {types[name]}."
                )
        if request.time and types[request.time] not in ("number", "date"):
            self._faults.append(
                f"data.split.time: needs dates or numbers, and {quoted(request.time)} is read as {types[request.time]}."
                " For dates in another form, set data.csv.date_format."
            )
        self._faults += [
            f"evaluate.slices: {quoted(name)} holds images." for name in request.carry if types[name] == "image"
        ]
        for name in (*columns.features, *request.carry):
            distinct = self._catalog.evidence[name].whole.distinct
            if types[name] == "category" and distinct > limits.CATEGORIES:
                self._faults.append(
                    f"features.ignore: column {quoted(name)} has about {distinct:,} distinct values, and the limit for a"
                    f" category is {limits.CATEGORIES:,}. Leave it out."
                )


def _is_of_other_type(profile: Profile, kind: ColumnType) -> bool:
    fitting = profile.dates if kind == "date" else profile.numbers + profile.dressed
    return fitting < profile.filled and infer_type(profile) != kind


def _stance(choices: Choices, name: str) -> tuple[object, ...]:
    """All that a spec says about one column."""
    roles = (choices.label, choices.weight, choices.by)
    is_open = choices.use is None or name in choices.use
    return (
        *(name == role for role in roles),
        is_open,
        name in choices.ignore,
        choices.types.get(name),
        name in choices.derived,
    )
