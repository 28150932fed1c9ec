"""Which columns say which row is which. The files and `data` decide that, and never `features` or `model`."""

from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.evidence import CONSTANT, COUNTER, EMPTY, IDENTIFIER, Evidence
from tfx_linear.data.schema.layout import Choices, Layout, Reading
from tfx_linear.data.schema.profiles import Profile


def group_column(catalog: Catalog, choices: Choices, live: Layout | None) -> str | None:
    """The live model's holds under --accept-data too, so that its training rows stay out of the test."""
    if choices.by:
        return choices.by
    if live and not live.origin.choices.by:
        return live.origin.split_by
    candidates = [
        one
        for name, one in catalog.evidence.items()
        if name not in (choices.label, choices.exposure)
        and not catalog.image_shape
        and not catalog.files_without(name)
        and _nature(one) == IDENTIFIER
        and 2 * one.learned.filled > one.learned.rows
    ]
    best = min(candidates, key=lambda one: (not one.is_named_like_id, one.name.casefold()), default=None)
    return best.name if best else None


def hashed_columns(catalog: Catalog, label: str, live: Layout | None) -> list[Reading]:
    """All but counters, which tell a row's place, and constants, such as the date of a snapshot."""
    if live:
        return live.origin.split_columns
    if catalog.image_shape:
        image, classes = catalog.evidence.values()
        return [Reading(name=image.name, type="image", shape=catalog.image_shape), _own_reading(classes, catalog)]
    return [_own_reading(one, catalog) for name, one in catalog.evidence.items() if name == label or not _is_idle(one)]


def all_fit(profile: Profile, reading: Reading) -> bool:
    dressed = profile.dressed if reading.unit else profile.amounts if reading.decimal else 0
    numbers = profile.numbers + (profile.clocks if reading.clock else dressed)
    fitting = {"number": numbers, "date": profile.dates + profile.digit_dates}
    return fitting.get(reading.type, profile.filled) == profile.filled


def _nature(column: Evidence) -> str | None:
    return column.uselessness(column.type, is_declared=False)


def _is_idle(column: Evidence) -> bool:
    """Whether a broken counter is seen depends on the order of the rows, and the hash must not."""
    nature = column.uselessness(column.written_type, is_declared=False)
    return nature in (CONSTANT, EMPTY) or (nature == COUNTER and column.is_unbroken_counter)


def _own_reading(column: Evidence, catalog: Catalog) -> Reading:
    """One that loses no cell. Amounts go by their value, so that the way of saving a file moves no row."""
    kind, has_amounts = column.written_type, column.whole.amounts and not column.whole.holds_times
    has_marks = has_amounts or catalog.has_thousands_points(column.name, kind)
    reading = catalog.reading(column.name, kind) if has_marks else column.reading(kind)
    return reading if all_fit(column.whole, reading) else column.reading("category")
