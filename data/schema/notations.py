"""The notation of a column of numbers, where its cells and those of the table leave only one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from tfx_linear.data.parsing.notations import (
    DOTTED,
    PLAINLY,
    WITH_COMMA,
    Marks,
    Notation,
    common_sign,
    fitting_marks,
    is_currency,
)
from tfx_linear.data.parsing.numerals import CALENDAR_UNIT, is_measure
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.spec.keys import CsvSpec

_NO_DECIMAL_COMMA = re.compile(r"(US|A|C|HK|NZ|S)?\$|[£¥₹]|USD|GBP|JPY|INR")


@dataclass(frozen=True)
class ShownMarks:
    """What the marks surely mean in some column of a table."""

    decimals: frozenset[str] = frozenset()
    thousands: frozenset[str] = frozenset()

    @classmethod
    def of(cls, profiles: Iterable[Profile], csv: CsvSpec) -> Self:
        fits = ((one.shapes, fitting_marks(one.shapes, csv)) for one in profiles if one.shapes)
        sure = [(shapes, marks[0]) for shapes, marks in fits if _agree(marks)]
        decimals = (decimal for shapes, (decimal, _) in sure if any(decimal in shape for shape in shapes))
        return cls(frozenset(decimals), frozenset(mark for _, (_, mark) in sure if mark))

    @property
    def has_decimal_points(self) -> bool:
        return "." in self.decimals - self.thousands

    @property
    def has_decimal_commas(self) -> bool:
        return ("," in self.decimals or "." in self.thousands) and "." not in self.decimals


def choose_notation(profile: Profile, csv: CsvSpec, shown: ShownMarks, is_declared: bool = False) -> Notation:
    """Under it, a cell that could be read in two ways does not fit, and so is refused with its line."""
    unit = common_sign(profile.units) or _shared_unit(profile, is_declared)
    if profile.holds_times and not (unit and profile.clocks <= profile.dressed + profile.suffixed):
        return Notation(clock="minutes" if profile.minute_clocks else "hours")
    if unit in ("%", "‰") and profile.numbers:
        return PLAINLY  # 45% beside 0.45 would be read as 45 beside 0.45.
    fits = fitting_marks(profile.shapes, csv)
    decimal, thousands = fits[0] if _agree(fits) else _by_table(profile, fits[0], unit, shown, is_declared)
    if not decimal or not (profile.amounts or unit or (decimal == "," and shown.has_decimal_commas)):
        return PLAINLY
    if not thousands and is_currency(unit) and (_agree(fits) or _NO_DECIMAL_COMMA.fullmatch(unit)):
        thousands = ".,"[decimal == "."]  # For the first amount above 999.
    return Notation(unit, decimal, thousands)


def differ_by_file(profiles: Iterable[Profile], csv: CsvSpec) -> bool:
    """Whether one file surely has decimal points and another decimal commas, and none has marks between thousands."""
    shown = [ShownMarks.of([one], csv) for one in profiles if any(shape.strip("09") for shape in one.shapes)]
    are_sure = all(len(one.decimals) == 1 and not one.thousands for one in shown)
    return are_sure and len({one.decimals for one in shown}) == 2


def likely_notation(profile: Profile, csv: CsvSpec) -> Notation:
    """That under which the profile's sums were taken."""
    return Notation(common_sign(profile.units), *fitting_marks(profile.shapes, csv)[0]) if profile.amounts else PLAINLY


def _shared_unit(profile: Profile, is_declared: bool) -> str:
    """A word that only some cells have sets them apart, as CR does, unless it is a known unit."""
    unit = profile.units[0] if len(profile.units) == 1 else ""
    is_shared = profile.with_units == profile.numbers + profile.dressed + profile.suffixed
    is_dropped = (is_shared or is_measure(unit)) if is_declared else (is_shared and CALENDAR_UNIT.fullmatch(unit))
    return unit if is_dropped else ""


def _agree(fits: list[Marks]) -> bool:
    return len({decimal for decimal, _ in fits}) == 1


def _by_table(profile: Profile, first: Marks, unit: str, shown: ShownMarks, is_declared: bool) -> Marks:
    """For cells that fit either decimal mark. A mark means what it surely means in another column."""
    if WITH_COMMA in profile.shapes:
        groups, divides = "," in shown.thousands, "," in shown.decimals
        if divides and not groups and DOTTED not in profile.shapes:
            return ",", ""
        return (".", ",") if not divides and (groups or _NO_DECIMAL_COMMA.fullmatch(unit)) else ("", "")
    if shown.has_decimal_commas:
        return ",", first[1] or min(shown.thousands - {","}, default="")
    return ("", "") if DOTTED in profile.shapes and is_currency(unit) and not is_declared else first
