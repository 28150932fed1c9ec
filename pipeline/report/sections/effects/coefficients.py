"""The coefficients that move the score most, and the telling words."""

import numpy as np

from tfx_linear.data.names import quoted
from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, heads
from tfx_linear.pipeline.report.sections.effects.scale import EffectScale
from tfx_linear.serving.influence import Influence

MOST_TERMS = 40
TERMS_PER_CLASS = 6
MOST_CLASS_TABLES = 6
MOST_TEXT_COLUMNS = 4
MOST_WORDS = 12
MOST_WORD_CLASSES = 12

_MEANING = (
    "Of straight lines and categories that are in no pair. A bar is the change in {} when a term rises by one standard"
    " deviation, and the longest is {}. A coefficient is per unit of the file's own values."
)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of the largest values above 0, the largest first."""
    flat = values.ravel()
    top = np.argpartition(flat, -count)[-count:] if len(flat) > count else np.arange(len(flat))
    top = top[np.lexsort((top, -flat[top]))]
    return top[flat[top] > 0]


def _effects(influence: Influence) -> np.ndarray:
    """Each weight times the spread of its input, or 0 where it tells only a part of its column's story."""
    effects = np.zeros_like(influence.weights.coefficients)
    for name, column in influence.effects.columns.items():
        if column.column.type in ("number", "category", "date") and influence.stands_alone(name):
            levels = [one.own for one in column.factors if one.own and not isinstance(one.factor, Buckets)]
            for fitted in column.terms + levels:
                effects[fitted.span] = fitted.weights * fitted.term.spreads(fitted.means)[:, None]
    return effects


def term_tables(scale: EffectScale) -> list[DataTable]:
    facts, effects = scale.facts, _effects(scale.facts.influence)
    if not effects.any():
        return []
    terms, outputs, sizes = scale.names, facts.outputs, np.abs(effects)
    largest, coefficients = sizes.max(), facts.influence.coefficients[1:]
    meaning = _MEANING.format(scale.score_name, wording.number(largest, 3))

    def row(term: int, output: int, detail: str = "") -> list[Cell]:
        bar = Bar.signed(effects[term, output], largest)
        coefficient = wording.number(coefficients[term, output], 3)
        factor = [Cell(wording.number(float(scale.shown(coefficients[term, output]))))] * scale.has_factors
        return [Cell(wording.name(terms[term]), detail, "words"), Cell(bar=bar), *factor, Cell(coefficient)]

    header = heads("Term", "", *["Factor"] * scale.has_factors, "Coefficient")
    if 1 < len(outputs) <= MOST_CLASS_TABLES:
        return [
            DataTable(
                f"For {name}",
                meaning * (k == 0),
                header,
                [row(term, k) for term in _largest(sizes[:, k], TERMS_PER_CLASS)],
            )
            for k, name in enumerate(outputs)
        ]
    chosen = [divmod(int(index), len(outputs)) for index in _largest(sizes, MOST_TERMS)]
    rows = [row(term, k, f"for {outputs[k]}" if len(outputs) > 1 else "") for term, k in chosen]
    if inference := scale.inference:
        header.append(Cell("p-value"))
        rows = [_with_inference(cells, inference[terms[term]]) for cells, (term, _) in zip(rows, chosen, strict=True)]
    note = meaning + " Under a coefficient is its 95% interval." * bool(inference)
    return [DataTable("Largest effects", note, header, rows, wide=True, unfolded=10)]


def _with_inference(cells: list[Cell], found: dict[str, float | None]) -> list[Cell]:
    p_value = found["p_value"]
    if p_value is None:
        return [*cells, Cell(wording.ABSENT)]
    interval = f"{wording.number(found['low'], 3)} to {wording.number(found['high'], 3)}"
    return [*cells[:-1], Cell(cells[-1].text, interval), Cell("<0.001" if p_value < 0.001 else f"{p_value:.3f}")]


def word_tables(facts: Facts) -> list[DataTable]:
    influence, tables, header = facts.influence, [], heads("Word", "", "Coefficient", "In rows")
    texts = sorted(
        zip(influence.encoding.texts, influence.words(), strict=True),
        key=lambda pair: -influence.by_column[pair[0].column],
    )
    for text, terms in texts[:MOST_TEXT_COLUMNS]:
        weights, shares = influence.weights.coefficients[terms], influence.means[terms]
        largest = np.abs(weights).max(initial=0)
        for side, output, sign in _sides(facts):
            rows = [
                [
                    Cell(wording.name(text.words[word]), style="words"),
                    Cell(bar=Bar(0, abs(weights[word, output]) / largest, sign < 0)),
                    Cell(wording.number(weights[word, output], 3)),
                    Cell(wording.percent(shares[word])),
                ]
                for word in _largest(sign * weights[:, output], MOST_WORDS)
            ]
            note = f"The words of {quoted(text.column)} whose presence counts most. A bar is the coefficient."
            tables.append(DataTable(f"Telling words for {side}", note, header, rows))
    return [table for table in tables if table.rows]


def _sides(facts: Facts) -> list[tuple[str, int, int]]:
    """What a word can speak for, with the column of weights and the sign that say so."""
    if len(facts.outputs) > 1:
        return [(name, output, 1) for output, name in enumerate(facts.outputs[:MOST_WORD_CLASSES])]
    low, high = facts.classes or (f"a lower {facts.label}", f"a higher {facts.label}")
    return [(high, 0, 1), (low, 0, -1)]
