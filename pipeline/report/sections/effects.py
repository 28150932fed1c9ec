"""The terms that move the score most, and the telling words."""

import numpy as np
import pyarrow.parquet as pq

from tfx_linear.data.names import quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, Listing, PageSection, Panel, heads
from tfx_linear.serving.card import COEFFICIENTS

MOST_TERMS = 40
TERMS_PER_CLASS = 6
MOST_CLASS_TABLES = 6
MOST_TEXT_COLUMNS = 4
MOST_WORDS = 12
MOST_WORD_CLASSES = 12

_EXPLANATION = (
    "A bar is the change in {} when a term rises by one standard deviation. The longest is {}. "
    "A coefficient is per unit of the file's own values. Related columns share an effect, and none shows a cause."
)


def section(facts: Facts) -> PageSection:
    influence = facts.influence
    # Words have tables of their own.
    count = next(influence.words(), slice(len(influence.means), None)).start
    effects = influence.weights.coefficients[:count] * influence.spreads[:count, None]
    panels: list[Panel] = [*_term_tables(facts, effects)] if effects.any() else []
    lead = _EXPLANATION.format(_score_name(facts), wording.number(np.abs(effects).max(), 3)) if panels else ""
    lead += " The kernel's part of the score is not shown." * bool(facts.model.encoding.kernel)
    panels += _word_tables(facts)
    if panels and facts.model.card.notes:
        panels.append(Listing("About the coefficients", wording.bounded(facts.model.card.notes)))
    return PageSection("Effects", panels, lead)


def _score_name(facts: Facts) -> str:
    if facts.score_is_prediction:
        return f"the predicted {quoted(facts.label)}"
    if len(facts.outputs) > 1:
        return "a class's score"
    return f"the {facts.family.score_name} of {quoted(facts.outputs[0] or facts.label)}"


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of the largest values above 0, the largest first."""
    flat = values.ravel()
    top = np.argpartition(flat, -count)[-count:] if len(flat) > count else np.arange(len(flat))
    top = top[np.lexsort((top, -flat[top]))]
    return top[flat[top] > 0]


def _term_tables(facts: Facts, effects: np.ndarray) -> list[DataTable]:
    terms, outputs, sizes = facts.model.encoding.names(), facts.outputs, np.abs(effects)
    largest, coefficients = sizes.max(), facts.influence.coefficients[1:]

    def row(term: int, output: int, detail: str = "") -> list[Cell]:
        bar = Bar.signed(effects[term, output], largest)
        coefficient = wording.number(coefficients[term, output], 3)
        return [Cell(wording.name(terms[term]), detail, "words"), Cell(bar=bar), Cell(coefficient)]

    header = heads("Term", "", "Coefficient")
    if 1 < len(outputs) <= MOST_CLASS_TABLES:
        return [
            DataTable(f"For {name}", "", header, [row(term, k) for term in _largest(sizes[:, k], TERMS_PER_CLASS)])
            for k, name in enumerate(outputs)
        ]
    chosen = [divmod(int(index), len(outputs)) for index in _largest(sizes, MOST_TERMS)]
    rows = [row(term, k, f"for {outputs[k]}" if len(outputs) > 1 else "") for term, k in chosen]
    if inference := _inference(facts):
        header.append(Cell("p-value"))
        rows = [_with_inference(cells, inference[terms[term]]) for cells, (term, _) in zip(rows, chosen, strict=True)]
    note = "Under a coefficient is its 95% interval. " * bool(inference) + "The coefficients command lists every term."
    return [DataTable("Largest effects", note, header, rows, wide=True, unfolded=15)]


def _inference(facts: Facts) -> dict[str, dict[str, float | None]]:
    """By term. Empty where the fit has no valid standard errors."""
    with pq.ParquetFile(facts.model.path / COEFFICIENTS) as file:
        rows = file.read().to_pylist() if "p_value" in file.schema_arrow.names else []
    return {row["term"]: row for row in rows}


def _with_inference(cells: list[Cell], found: dict[str, float | None]) -> list[Cell]:
    p_value = found["p_value"]
    if p_value is None:
        return [*cells, Cell(wording.ABSENT)]
    interval = f"{wording.number(found['low'], 3)} to {wording.number(found['high'], 3)}"
    return [*cells[:-1], Cell(cells[-1].text, interval), Cell("<0.001" if p_value < 0.001 else f"{p_value:.3f}")]


def _word_tables(facts: Facts) -> list[DataTable]:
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
