"""A date's cell, held as a date, a timestamp or text. Engines write the first two as ISO 8601, so all go by text."""

import re

from sqlglot import exp

from tfx_linear.features.backends.sql.cells import NULL, SqlCell
from tfx_linear.features.backends.sql.functions import floor_of
from tfx_linear.features.backends.sql.values import Operand, Value, cases, chained, formula, is_among

_ISO = "%Y-%m-%d %H:%M:%S"
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2}
_TIMES = ["", "_%H:%M", "_%H:%M:%S"]
_FAULT = "needs a date, or text as YYYY-MM-DD or YYYY-MM-DD HH:MM:SS"


def date_values(cell: SqlCell) -> dict[str, Value]:
    """The days since 1970, and the index of each part, as doubles. They are NULL where the date is missing."""
    iso = _as_iso(cell)
    year, month, day, hour, minute, second = (
        formula("CAST(a AS DOUBLE)", field) for field in _fields(iso, _ISO).values()
    )
    is_wrong = formula("a < 1 OR a > 12 OR b < 1 OR b > 31 OR c > 23", month, day, hour)
    month = cases([(is_wrong, cell.failure(_FAULT, iso))], month).named()
    # In a year that starts in March, the leap day comes last and the months' lengths follow one formula.
    year = formula("a - CASE WHEN b <= 2 THEN 1 ELSE 0 END", year, month).named()
    months = formula("CASE WHEN a <= 2 THEN a + 9 ELSE a - 3 END", month)
    leap_days = floor_of(year / 4.0) - floor_of(year / 100.0) + floor_of(year / 400.0)
    days = (year * 365 + leap_days + floor_of((months * 153 + 2) / 5.0) + day - 719469).named()
    return {
        "days": formula("a + (b * 3600 + c * 60 + d) / 864e2", days, hour, minute, second).named(),
        "month": month - 1,
        "weekday": days + 3 - floor_of((days + 3) / 7.0) * 7,
        "hour": hour,
    }


def _as_iso(cell: SqlCell) -> Value:
    """With the time to the second. Fractions and a zone are passed over."""
    text = formula("TRIM(a)", cell.text).named()
    branches = [(formula("a IS NULL OR b", text, cell.is_missing(text)), NULL)]
    for form in _own_forms(cell):
        fits = formula("a LIKE b", text, _pattern(form))
        is_like_iso = _pattern(form).startswith("____-__-__")
        branches.append((formula("a AND b", fits, cell.is_text) if is_like_iso else fits, _rewritten(text, form)))
    # The letters of AM also stand in the names of zones.
    head = formula("REPLACE(SUBSTRING(UPPER(a), 1, STR_POSITION(a || '/', '/')), 'AMERICA', '')", text).named()
    has_time = "a LIKE b AND NOT c LIKE '%AM%' AND NOT c LIKE '%PM%'"
    basic = formula("REPLACE(REPLACE(a, ':', ''), ' ', 'T')", text).named()
    has_no_seconds = is_among(formula("SUBSTRING(a, 14, 1)", basic), ["", *"ZT+-"])
    branches += [
        (formula("a LIKE '____-__-__'", text), formula("a || ' 00:00:00'", text)),
        (formula(has_time, text, "____-__-_____:__:__%", head), text),
        (formula(has_time, text, "____-__-_____:__%", head), formula("SUBSTRING(a, 1, 16) || ':00'", text)),
        (formula("a LIKE '________T____%' AND b", basic, has_no_seconds), _rewritten(basic, "%Y%m%dT%H%M")),
        (formula("a LIKE '________T______%'", basic), _rewritten(basic, "%Y%m%dT%H%M%S")),
    ]
    return cases(branches, formula("CAST(a AS TEXT)", cell.failure(_FAULT, text))).named()


def _own_forms(cell: SqlCell) -> list[str]:
    """The files' forms, where each field has a fixed place. An underscore is any one letter."""
    if form := cell.csv.date_format:
        form = form.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
        return [form] if "%Y" in form and set(re.findall("%.?", form)) <= _WIDTHS.keys() else []
    orders = {None: [], True: ["%d{0}%m{0}%Y"], False: ["%m{0}%d{0}%Y"]}
    slashed, dotted, _ = cell.reading.date_style
    days = [order.format(mark) for mark in "/.-" for order in orders[dotted if mark == "." else slashed]]
    return ["%Y%m%d", "%Y%m%d.0", *(day + time for day in days for time in _TIMES)]


def _pattern(form: str) -> str:
    return re.sub("%.", lambda field: "_" * _WIDTHS[field[0]], form)


def _fields(text: Value, form: str) -> dict[str, Value]:
    return {
        field[0]: formula("SUBSTRING(a, b, c)", text, len(_pattern(form[: field.start()])) + 1, _WIDTHS[field[0]])
        for field in re.finditer("%.", form)
    }


def _rewritten(text: Value, form: str) -> Value:
    fields: dict[str, Operand] = {"%m": "01", "%d": "01", "%H": "00", "%M": "00", "%S": "00", **_fields(text, form)}
    return chained(exp.DPipe, [fields.get(piece, piece) for piece in re.findall("%?.", _ISO)])
