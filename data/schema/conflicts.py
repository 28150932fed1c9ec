"""Where a file's column is at odds with the live model, with other files, or with what the spec wants of it."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.ingest.row_checks.finding import first_cell
from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.ambiguities import DOTTED_CELL, dotted_refusal
from tfx_linear.data.parsing.cells import matches
from tfx_linear.data.parsing.notations import DOTTED
from tfx_linear.data.parsing.numerals import parse_numbers
from tfx_linear.data.schema.catalog import Catalog, Request
from tfx_linear.data.schema.evidence import ENOUGH_ROWS, is_of_other_type
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.notations import ShownMarks
from tfx_linear.data.schema.profiles import NEARLY_ALL
from tfx_linear.spec.keys import CsvSpec

PLURALS = {"number": "numbers", "date": "dates", "category": "words", "text": "text"}


def changed_types(files: list[ScannedFile], held: Reading) -> Iterator[str]:
    # An earlier release took some forms of dates and amounts for words. Then all files have them.
    has_words = any(file.profile(held.name).words for file in files)
    for file in files:
        profile = file.profile(held.name)
        if (held.truths and profile.holds_bits) or (held.clock and profile.clocks == profile.filled):
            continue
        if held.type in ("number", "date"):
            has_changed = is_of_other_type(profile, held.type)
        else:
            has_changed = (
                held.words_only and profile.filled >= 5 and not profile.words and (has_words or profile.numbers > 0)
            )
        if has_changed:
            found = "dates" if profile.dates > profile.words else "words" if profile.words else "numbers"
            example = profile.examples[0] if profile.examples else f"{profile.most:g}"
            yield (
                f"{file.name} column {quoted(held.name)} has changed type: the live model has {PLURALS[held.type]}"
                f" there, but this file has {found}, such as {quoted(example)}."
            )


def changed_shapes(files: list[ScannedFile], reading: Reading) -> Iterator[str]:
    for file in files:
        if file.scan.image_shape != reading.shape:
            yield (
                f"{file.name} column {quoted(reading.name)} has the shape {file.scan.image_shape}, where"
                f" {reading.shape} is needed."
            )


def numbers_against_words(files: list[ScannedFile], name: str) -> Iterator[str]:
    """A real mixture is mixed within its files."""
    profiles = [(file.name, file.profile(name)) for file in files]
    numeric = [file for file, profile in profiles if profile.numbers == profile.filled >= ENOUGH_ROWS]
    for file, profile in profiles if numeric else []:
        if profile.words > NEARLY_ALL * profile.filled:
            yield (
                f"{file} column {quoted(name)} holds words, such as {quoted(profile.examples[0])}, but {numeric[0]}"
                f" has numbers there.\n  Mend the file, or set features.types.{name} to category."
            )


def doubtful_numbers(catalog: Catalog, readings: Iterable[Reading]) -> Iterator[str]:
    """Plain numbers that would parse, and may mean something else."""
    numbers, csv = [reading for reading in readings if reading.type == "number"], catalog.csv
    for file in catalog.files:
        for reading in numbers:
            name, profile = reading.name, file.profile(reading.name)
            is_mixed = reading.clock and profile.clocks and profile.numbers
            if is_mixed and (found := first_cell(file, name, partial(_are_counts, csv.with_missing(reading.missing)))):
                yield (
                    f"{file.name}:{found[0]} column {quoted(name)} holds times, but this row has {quoted(found[1])}."
                    "\n  Write it as the others are, or list the value under data.csv.missing."
                )
            if reading.unit == "%" and profile.fractions and not profile.dressed and profile.most <= 1:
                yield (
                    f"{file.name} column {quoted(name)} has shares such as {profile.most:g}, where the live model has"
                    " percentages, and takes 45% for 45.\n  Write them with the sign %."
                )
        dotted = [one.name for one in numbers if DOTTED in file.profile(one.name).shapes and not one.knows_points]
        is_open = dotted and file.scan.delimiter == ";" and not (csv.decimal or csv.thousands)
        is_open = is_open and not ShownMarks.of(file.scan.profiles, csv).has_decimal_points
        if is_open and (found := first_cell(file, dotted[0], partial(matches, pattern=DOTTED_CELL))):
            yield dotted_refusal(file.name, found[0], dotted[0], found[1])


def _are_counts(csv: CsvSpec, texts: pa.Array) -> np.ndarray:
    """Among times, only 0 is sure without a unit."""
    return np.abs(parse_numbers(texts, csv)[0].to_numpy(zero_copy_only=False)) > 0


def unfit_uses(request: Request, features: list[str], types: dict[str, str], ignored: dict[str, str]) -> Iterator[str]:
    if not features:
        why = "; ".join(f"{quoted(name)} is {reason}" for name, reason in list(ignored.items())[:6])
        yield f"features.use: no column is left to learn from: {why or 'there is only the label'}."
    reasons = {request.choices.exposure: "the exposure"} | ignored
    for key, name, allowed in request.shaped:
        if name not in features:
            yield f"{key}: {quoted(name)} is not a feature: it is {reasons.get(name, 'the label or the weight')}."
        elif types[name] not in allowed:
            yield f"{key}: needs a {' or '.join(allowed)}, and {quoted(name)} is read as {types[name]}."
    if request.time and types[request.time] not in ("number", "date"):
        yield (
            f"data.split.time: needs dates or numbers, and {quoted(request.time)} is read as {types[request.time]}."
            " For dates in another form, set data.csv.date_format."
        )
    yield from (f"evaluate.slices: {quoted(name)} holds images." for name in request.carry if types[name] == "image")


def oversized_categories(catalog: Catalog, types: dict[str, str]) -> Iterator[str]:
    for name, kind in types.items():
        if kind == "category" and (distinct := catalog.evidence[name].whole.distinct) > limits.CATEGORIES:
            yield (
                f"features.ignore: column {quoted(name)} has about {distinct:,} distinct values, and the limit for a"
                f" category is {limits.CATEGORIES:,}. Leave it out."
            )
