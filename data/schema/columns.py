"""Which columns a model uses, and as what. What the live model settled holds until the user changes it."""

from collections.abc import Iterator

import pyarrow as pa

from tfx_linear.data.formats.header import header_hint
from tfx_linear.data.names import listed, quoted
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema import conflicts
from tfx_linear.data.schema.catalog import Catalog, Request
from tfx_linear.data.schema.evidence import (
    CONSTANT,
    COUNTER,
    EMPTY,
    IDENTIFIER,
    is_mixture,
    is_of_other_type,
    near_twins,
)
from tfx_linear.data.schema.identity import all_fit, group_column, hashed_columns
from tfx_linear.data.schema.inputs import choose_inputs, notices_of_inputs
from tfx_linear.data.schema.layout import Choices, Column, Layout, Origin, Reading
from tfx_linear.data.schema.personal import is_personal
from tfx_linear.data.schema.remarks import notices_of_notations, notices_of_type, notices_of_unread_values
from tfx_linear.data.schema.spellings import completed
from tfx_linear.spec.errors import InputError, InvalidData
from tfx_linear.spec.keys import ColumnType

IGNORED, UNLISTED, GROUPS, NEW = "in features.ignore", "not in features.use", "the groups of the split", "a new column"
# Why a column that was constant or empty is not used, although it varies now.
UNSENT, UNFIT, BATCH = "not an input of the live model", "cells that do not fit one type", "another value in each file"
ADVICE = {
    NEW: ". To use it, pass --accept-data once every file has it",
    UNSENT: ". It varies now. To use it, pass --accept-data, and have the model's clients send it",
    UNFIT: ". It varies now. To use it, mend them, or set its type under features.types",
}
MOST_REASONS = 20


class ColumnChooser:
    def __init__(self, catalog: Catalog, request: Request, live: Layout | None, accept_data: bool) -> None:
        self._catalog, self._request, self._choices = catalog, request, request.choices
        self._live, self._accept_data = live, accept_data
        self._held = None if accept_data else live
        self._held_features = dict.fromkeys(column.name for column in self._held.features) if self._held else {}
        self._sent = {column.name: column for column in live.served_inputs()} if live else {}
        # A key that needs the order of a column's values says that they are no codes.
        self._in_order = {request.time, *(name for _, name, types in request.shaped if types == ["number"])}
        self._features: list[str] = []
        self._readings: dict[str, Reading] = {}  # Of every column whose cells must fit a type.
        self._ignored: dict[str, str] = {}
        self.notices: list[str] = []
        self._faults: list[str] = []
        self._changes: list[str] = []  # Against the live model.

    def choose(self, predicts_number: bool) -> Layout:
        """All of the layout but its classes."""
        catalog, request, choices = self._catalog, self._request, self._choices
        self._read_label(predicts_number)
        for name in filter(None, [choices.weight, choices.exposure]):
            self._read(name, "number")
        self._choose_features()
        for name in [*self._features, *filter(None, [request.time]), *request.carry]:
            self._read(name)
        split_by = group_column(catalog, choices, self._live)
        if split_by and (choices.by or self._held):
            self._is_everywhere(split_by)
        self._raise_faults()
        label = Column(name=choices.label, type="number" if predicts_number else "category")
        types: dict[str, str] = {name: reading.type for name, reading in self._readings.items()}
        self._faults += conflicts.unfit_uses(request, self._features, types | {label.name: label.type}, self._ignored)
        self._faults += conflicts.doubtful_numbers(catalog, self._readings.values())
        self._faults += conflicts.oversized_categories(catalog, types)
        self._raise_faults()
        return self._layout(label, split_by)

    def _layout(self, label: Column, split_by: str | None) -> Layout:
        catalog, choices, ignored, live = self._catalog, self._choices, self._ignored, self._live
        features = [Column(**self._readings[name].model_dump()) for name in self._features]
        inputs = choose_inputs(catalog, choices, [self._readings[name] for name in self._features], ignored, live)
        former = [column.name for column in live.features] if live else []
        withdrawn = [name for name in former if ignored.get(name) == IDENTIFIER and self._is_personal(name)]
        self.notices[:0] = [*_notices_of_ignored(ignored), *notices_of_inputs(inputs, ignored, withdrawn, live)]
        self.notices += [*notices_of_notations(catalog, self._readings.values()), *self._notices_of_twins()]
        self.notices += [] if self._held else notices_of_unread_values(catalog, ignored)
        carried = [*self._request.carry, *self._read_former_features({*self._features, *withdrawn})]
        stored = {*self._features, choices.label, choices.weight, choices.exposure}
        return Layout(
            features=features,
            label=label,
            weight=choices.weight,
            exposure=choices.exposure,
            carried=[
                Column(name=name, type="number" if self._readings[name].type == "number" else "category")
                for name in dict.fromkeys(carried)
                if name not in stored
            ],
            ignored=ignored,
            inputs=[] if inputs == features else inputs,
            origin=Origin(
                choices=choices,
                csv=catalog.files[0].job.csv,
                readings=self._readings,
                split_by=split_by,
                split_columns=hashed_columns(catalog, choices.label, live),
                screened=True,
            ),
        )

    def _read_former_features(self, kept_out: set[str]) -> list[str]:
        """The live model needs the features that the spec has since dropped, to be compared fairly.

        One that no longer reads as it did is left out, because that may be why it was dropped.
        """
        if not self._live:
            return []
        former = [column.name for column in self._live.features if column.name not in kept_out]
        for name in former:
            reading = self._live.origin.readings[name]
            if not self._catalog.files_without(name) and all_fit(self._catalog.evidence[name].whole, reading):
                self._readings.setdefault(name, reading)
        return [name for name in former if name in self._readings]

    def _notices_of_twins(self) -> Iterator[str]:
        for name, reading in self._readings.items():
            if reading.type != "category" or (name == self._choices.label and self._choices.label_map):
                continue
            if twins := near_twins(self._catalog.evidence[name].whole):
                yield (
                    f"{quoted(name)} has both {twins[0]!r} and {twins[1]!r}, which are read as two values. They differ"
                    " only in spacing, letter width or a final stop"
                )

    def _raise_faults(self) -> None:
        if self._changes:
            raise InvalidData(*list(dict.fromkeys(self._changes))[:MOST_REASONS])
        if self._faults:
            raise InputError(*list(dict.fromkeys(self._faults))[:MOST_REASONS])

    def _choose_features(self) -> None:
        choices, named = self._choices, self._choices.use or []
        for name in dict.fromkeys([*named, *self._held_features, *self._catalog.evidence]):
            if name in (choices.label, choices.exposure) or (name == choices.weight and name not in named):
                continue
            if reason := self._reason_to_leave_out(name):
                self._ignored[name] = reason
            else:
                self._features.append(name)
        if not self._features:
            # In a table of x = 1, 2, 3 and y, the counter is what there is to learn from.
            self._features = [name for name, reason in self._ignored.items() if reason == COUNTER]
            self._ignored = {name: reason for name, reason in self._ignored.items() if reason != COUNTER}

    def _reason_to_leave_out(self, name: str) -> str | None:
        choices = self._choices
        if name in choices.ignore:
            return IGNORED
        if choices.use is not None:
            return None if name in choices.use else UNLISTED
        if name == choices.by:
            return GROUPS
        if name not in choices.derived and self._is_personal(name):
            return IDENTIFIER
        if name in self._held_features:
            return None
        if self._held and _stance(self._held.origin.choices, name) == _stance(choices, name):
            reason = self._held.ignored.get(name, NEW)
            is_idle_input = name in self._sent and reason not in (IDENTIFIER, COUNTER)
            return self._reason_to_wait(name) if is_idle_input or reason in (CONSTANT, EMPTY, UNSENT) else reason
        # A column that only later files have is new. One that they have lost is refused, unless that is accepted.
        lacking = [file for file in self._catalog.files_without(name) if not file.is_test]
        if lacking and (self._live or self._accept_data or lacking[0] is self._catalog.files[0]):
            return f"not in {lacking[0].name}"
        if self._is_image(name) or name in choices.derived:
            return None
        return self._catalog.evidence[name].uselessness(self._type_of(name), name in choices.types)

    def _is_personal(self, name: str) -> bool:
        """A feature of the live model that has turned personal in some file stays, for the gate to refuse that file."""
        evidence = self._catalog.evidence.get(name)
        if not evidence or not is_personal(name, evidence.learned):
            return False
        if not self._held or name not in self._held_features:
            return True
        origin = self._held.origin
        is_unchanged = _stance(origin.choices, name) == _stance(self._choices, name)
        was_let_in = origin.screened and is_unchanged and origin.choices.use is None
        return not was_let_in and all(is_personal(name, profile) for profile in evidence.train if profile.filled)

    def _reason_to_wait(self, name: str) -> str | None:
        """Of a column that was constant or empty. Taking it in must break neither the clients nor a nightly run."""
        evidence, kind = self._catalog.evidence[name], self._type_of(name)
        if reason := evidence.uselessness(kind, name in self._choices.types):
            return reason
        if name not in self._sent:
            return UNSENT
        if lacking := self._catalog.files_without(name):
            return f"not in {lacking[0].name}"
        if not self._reads_cleanly(name, kind) or self._sent[name].type == "number" != kind:
            return UNFIT
        return BATCH if kind == "category" and evidence.labels_files else None

    def _reads_cleanly(self, name: str, kind: ColumnType) -> bool:
        evidence, files, is_declared = self._catalog.evidence[name], self._catalog.files, name in self._choices.types
        reading = self._catalog.reading(name, kind, is_declared)
        if kind == "category":
            return is_declared or not any(conflicts.numbers_against_words(files, name))
        _, unfit = convert(pa.array(evidence.whole.examples, pa.string()), reading, files[0].job.csv)
        return unfit is None and all_fit(evidence.whole, reading)

    def _is_image(self, name: str) -> bool:
        return bool(self._catalog.image_shape) and self._catalog.files[0].positions.get(name) == 0

    def _type_of(self, name: str) -> ColumnType:
        evidence = self._catalog.evidence[name]
        if name in self._choices.types:
            return self._choices.types[name]
        may_change = self._accept_data and evidence.type in ("number", "date")
        if may_change and any(is_of_other_type(profile, evidence.type) for profile in evidence.train):
            return "category"
        is_date = name == self._request.time and evidence.type == "date"
        return evidence.written_type if name in self._in_order and not is_date else evidence.type

    def _read_label(self, predicts_number: bool) -> None:
        """Classes that are all numbers are read as numbers, so that NA among them is a missing label."""
        name = self._choices.label
        if predicts_number and self._choices.label_map:
            self._faults.append("data.label_map: applies to classes, and this model predicts a number")
        if predicts_number:
            self._read(name, "number")
        elif self._is_everywhere(name):
            evidence = self._catalog.evidence[name]
            profile = evidence.whole
            numeric = profile.numbers == profile.filled and evidence.written_type == "number" and profile.most < 1e10
            self._readings[name] = Reading(
                name=name, type="number" if numeric else "category", missing=self._choices.missing.get(name, [])
            )

    def _read(self, name: str, kind: ColumnType | None = None) -> None:
        if name in self._readings or not self._is_everywhere(name):
            return
        evidence, files, held = self._catalog.evidence[name], self._catalog.files, self._held_reading(name)
        if held and held.type == "image":
            reading = held
            self._changes += conflicts.changed_shapes(files, held)
        elif self._is_image(name):
            reading = Reading(name=name, type="image", shape=self._catalog.image_shape)
            self._faults += conflicts.changed_shapes(files, reading)
        elif held and kind in (None, held.type):
            reading = evidence.reading("date", held=held) if held.type == "date" else held
            self._changes += conflicts.changed_types(files, held)
        else:
            reading = self._catalog.reading(name, kind or self._type_of(name), name in self._choices.types)
            reading.missing = self._choices.missing.get(name, [])
            if name not in self._choices.types and not kind:
                self._remark_on(completed(reading, evidence))
        self._readings[name] = completed(reading, evidence)

    def _held_reading(self, name: str) -> Reading | None:
        if self._held and _role(self._held.origin.choices, name) == _role(self._choices, name):
            return self._held.origin.readings.get(name)
        return None

    def _is_everywhere(self, name: str) -> bool:
        lacking = self._catalog.files_without(name)
        for file in lacking[:3]:
            lost = f"{file.name} has no column {quoted(name)}"
            hint = header_hint(file.scan.header, file.scan.header_line)
            if self._held and (name in self._held.origin.readings or name == self._held.origin.split_by):
                self._changes.append(f"{lost}, which the live model was built on.{hint}")
            elif name in self._features and self._choices.use is None:
                advice = hint or "\n  Add it to the file, or leave it out with features.ignore."
                self._faults.append(f"{lost}, which other files have.{advice}")
            else:
                self._faults.append(f"{lost}, which the spec names.{hint}")
        return not lacking

    def _remark_on(self, reading: Reading) -> None:
        evidence = self._catalog.evidence[reading.name]
        if reading.truths:
            return
        is_mixed = reading.type == "category" and not evidence.whole.leading_zeros and is_mixture(evidence.whole)
        if is_mixed and not self._accept_data:
            self._faults += conflicts.numbers_against_words(self._catalog.files, reading.name)
        self.notices += notices_of_type(evidence, reading.type)


def _notices_of_ignored(ignored: dict[str, str]) -> list[str]:
    return [
        f"left out {listed(name for name in ignored if ignored[name] == reason)}: {reason}{ADVICE.get(reason, '')}"
        for reason in dict.fromkeys(ignored.values())
        if reason not in (IGNORED, UNLISTED)
    ]


def _role(choices: Choices, name: str) -> tuple[object, ...]:
    """What a spec says that bears on a column's type."""
    roles = (name == other for other in (choices.label, choices.weight, choices.exposure))
    return choices.types.get(name), choices.missing.get(name), *roles


def _stance(choices: Choices, name: str) -> tuple[object, ...]:
    """All that a spec says about a column."""
    is_open = choices.use is None or name in choices.use
    return *_role(choices, name), name == choices.by, is_open, name in choices.ignore, name in choices.derived
