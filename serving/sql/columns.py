"""The columns of `predict`, as values of a table's row."""

from collections import Counter

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from tfx_linear.data.names import listed
from tfx_linear.features.backends.sql.backend import SqlBackend
from tfx_linear.features.backends.sql.cells import NULL, SqlCell
from tfx_linear.features.backends.sql.dialects import SqlDialect
from tfx_linear.features.backends.sql.durations import number_of
from tfx_linear.features.backends.sql.lookups import text_at
from tfx_linear.features.backends.sql.matrix import Inexpressible, SqlMatrix, row_of
from tfx_linear.features.backends.sql.values import Value, cases, formula
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.term import Term
from tfx_linear.models import row_scores
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.models.intervals.totals import Totals
from tfx_linear.serving.model import Model
from tfx_linear.serving.sql.interpolation import interpolate
from tfx_linear.spec import InputError

_CASE_SENSITIVE = (
    NormalizationStrategy.LOWERCASE,
    NormalizationStrategy.UPPERCASE,
    NormalizationStrategy.CASE_SENSITIVE,
)


def predicted_columns(model: Model, interval: PredictionInterval | None, dialect: SqlDialect) -> dict[str, Value]:
    layout, scores = model.encoding.layout, _scores(model, dialect)
    answers, exposure = model.family.answers(scores), _exposure(model.encoding, dialect)
    prediction = answers["prediction"][0].named()
    columns = {"prediction": text_at(prediction, layout.classes) if layout.classes else prediction}
    if layout.exposure:
        columns["expected"] = prediction * exposure
    if interval and isinstance(interval.rule, Totals):
        columns |= _bounds_of_total(interval.rule, scores, exposure)
    elif interval:
        columns |= {name: end[0] for name, end in interval.served(model.family, scores).items()}
    prefix, key = ("probability", "probabilities") if "probabilities" in answers else ("score", "scores")
    columns |= {f"{prefix}_{name}": answers[key][0, at] for at, name in enumerate(layout.classes)}
    return {name: value.named() for name, value in columns.items()}


def _scores(model: Model, dialect: SqlDialect) -> SqlMatrix:
    encoding = model.encoding
    _require_distinct_names(encoding, dialect)
    rows = SqlBackend(encoding.layout, dialect)
    try:
        return row_scores(model.encoder(rows), model.weights).named()
    except Inexpressible:
        terms = [*encoding.numbers, *encoding.terms]
        refused = [term for term in encoding.terms if term.width and not _is_expressible(term, terms, rows)]
        raise InputError(*map(_refusal, refused)) from None


def _is_expressible(term: Term, others: list[Term], rows: SqlBackend) -> bool:
    try:
        term.mapper([term], others)(rows)
    except Inexpressible:
        return False
    return True


def _refusal(term: Term) -> str:
    kind = type(term).__name__.lower()
    name = f"the {kind} term of {listed(term.columns)}" if term.columns else f"the {kind} term"
    way_out = "list the column under features.ignore" if term.columns else f"remove features.{kind}"
    return f"SQL cannot express {name}.\n  Score with `predict` or the SavedModel, or {way_out} and run again."


def _require_distinct_names(encoding: Encoding, dialect: SqlDialect) -> None:
    """An engine that ignores letter case would read one column for both."""
    names = [one.name for one in encoding.layout.features]
    uses = Counter(name.encode().lower() for name in names)
    alike = [name for name in names if uses[name.encode().lower()] > 1]
    if alike and Dialect.get_or_raise(dialect.name).normalization_strategy not in _CASE_SENSITIVE:
        raise InputError(f"{dialect.name} cannot tell the columns {listed(alike)} apart. Rename one, and run again.")


def _exposure(encoding: Encoding, dialect: SqlDialect) -> Value:
    layout = encoding.layout
    if not layout.exposure:
        return formula("CAST(1 AS DOUBLE)")
    cell = SqlCell(layout.origin.readings[layout.exposure], layout.origin.csv, dialect)
    number = number_of(cell)
    return cases([(formula("a < 0", number), cell.failure("needs an exposure of 0 or more", number))], number).named()


def _bounds_of_total(rule: Totals, scores: SqlMatrix, exposure: Value) -> dict[str, Value]:
    is_exposed, is_zero = formula("a > 0", exposure), formula("a = 0", exposure)
    log_exposure = scores.math.log(row_of([cases([(is_exposed, exposure)], 1.0)])).named()
    ends = rule.interpolated_bounds(scores, log_exposure, interpolate)
    return {name: cases([(is_exposed, end[0, 0]), (is_zero, 0.0)], NULL) for name, end in ends.items()}
