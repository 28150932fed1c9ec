"""A time of day or a length of time, held as such, as text or as seconds. Few engines have patterns."""

from sqlglot import exp

from tfx_linear.data.parsing.durations import UNITS, total_seconds
from tfx_linear.features.backends.sql.cells import MINUS_SIGNS, NULL, SqlCell, replaced
from tfx_linear.features.backends.sql.values import Value, as_value, cases, chained, formula

_LETTERS = {unit: unit if len(unit) == 1 else "x" for unit in UNITS}  # One each, to cut the text at.
_WORDS = [*((word, unit) for unit, (_, words) in UNITS.items() for word in words), ("ms", "x")]


def number_of(cell: SqlCell) -> Value:
    return cell.without_listed(_seconds(cell)) if cell.reading.clock else cell.number()


def _seconds(cell: SqlCell) -> Value:
    written = cell.trimmed()
    text = cases([(cell.is_missing(written), NULL)], formula("LOWER(a)", written)).named()
    is_am, is_pm = (formula("a LIKE b", text, f"%:%{half}") for half in ("am", "pm"))
    is_iso = formula("a LIKE 'p%' OR a LIKE '-p%'", text)
    has_months = formula("a AND SUBSTRING(b, 1, STR_POSITION(b || 't', 't')) LIKE '%m%'", is_iso, text)
    spare = [*MINUS_SIGNS, ("utc", "z"), ("am", ""), ("pm", ""), *_WORDS, (", ", ""), (" ", ""), ("p", ""), ("t", "")]
    rest = cases([(has_months, text)], replaced(text, spare)).named()  # Left as it is, it fails.
    is_lettered = chained(exp.Or, [formula("a LIKE b", rest, f"-%{letter}%") for letter in _LETTERS.values()])
    fields = {"minus": _flag(is_lettered), "pm": _flag(is_pm)}
    rest = cases([(is_lettered, formula("SUBSTRING(a, 2, LENGTH(a))", rest))], rest).named()
    for unit, letter in _LETTERS.items():
        amount, rest = _cut(rest, letter)
        fields[unit] = _amount(cell, amount, written)
    fields["back"] = _flag(formula("a LIKE '-%:%'", rest))
    hour, after = _cut(rest, ":")
    clock, _ = _cut(formula("a || '+'", replaced(after, [("z", "+"), ("-", "+")])).named(), "+")  # Less its zone.
    minute, second = _cut(clock.named(), ":")
    has_clock, has_three = formula("a LIKE '%:%'", rest), formula("a LIKE '%:%:%'", rest)
    has_two = formula("a AND NOT b", has_clock, has_three)
    is_short = formula("a AND b = c", has_two, rest, text) if cell.reading.clock == "minutes" else formula("1 = 0")
    hours = formula("ABS(a)", _amount(cell, hour, written)).named()
    fields["hour"] = cases([(is_short, 0), (formula("(a OR b) AND c = 12", is_am, is_pm, hours), 0)], hours)
    last = _amount(cell, cases([(has_clock, second)], rest), written).named()  # Without a clock, plain seconds.
    fields["minute"] = cases([(is_short, hours), (has_two, last)], _amount(cell, minute, written))
    fields["second"] = cases([(formula("a AND NOT b", has_two, is_short), 0)], last)
    return cases([(formula("a IS NULL", text), NULL)], total_seconds(fields.__getitem__))


def _cut(text: Value, mark: str) -> tuple[Value, Value]:
    """What stands before the first mark, and what after it. Without one, all is after."""
    before = "CASE WHEN STR_POSITION(a, b) > 0 THEN SUBSTRING(a, 1, STR_POSITION(a, b) - 1) ELSE '' END"
    return formula(before, text, mark), formula("SUBSTRING(a, STR_POSITION(a, b) + 1, LENGTH(a))", text, mark).named()


def _amount(cell: SqlCell, digits: Value, shown: Value) -> Value:
    digits = digits.named()
    has_no_word = formula("UPPER(a) = a", replaced(digits, [("e", "")]))  # But for an exponent.
    branches = [(formula("COALESCE(a, '') = ''", digits), as_value(0.0)), (has_no_word, cell.as_double(digits, shown))]
    return cases(branches, cell.failure("needs a time", shown))


def _flag(truth: Value) -> Value:
    return cases([(truth, 1)], 0)
