"""Each column and pair, in order of importance."""

from collections.abc import Iterator

from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, Listing, PageSection, Panel, heads
from tfx_linear.pipeline.report.sections.effects.coefficients import term_tables, word_tables
from tfx_linear.pipeline.report.sections.effects.curves import curve, cycle
from tfx_linear.pipeline.report.sections.effects.levels import level_table
from tfx_linear.pipeline.report.sections.effects.maps import pair_map, pair_title
from tfx_linear.pipeline.report.sections.effects.scale import EffectScale
from tfx_linear.serving.effects.decomposition import ColumnEffect, PairEffect
from tfx_linear.serving.effects.profiles import NumberProfile

MOST_RANKED = 40
MOST_COLUMNS = 20
MOST_PAIRS = 10
_NEGLIGIBLE = 0.01  # Of a date's importance. On an axis of its own, such a part would look like a finding.
_NO_EFFECT = 0.001  # The same for a whole column or pair, against the most important one.

type Ranked = list[tuple[ColumnEffect | PairEffect, float]]


def effects_section(facts: Facts) -> PageSection:
    scale, influence = EffectScale(facts), facts.influence
    columns: Ranked = [(influence.effects.columns[name], size) for name, size in influence.alone.items() if size]
    pairs: Ranked = [(pair, size) for pair, size in influence.by_pair if size]
    panels: list[Panel] = [_importance(_in_order(columns + pairs))] if len(columns + pairs) > 1 else []
    least = _NO_EFFECT * max((size for _, size in columns + pairs), default=0)
    drawn = [found for found in _in_order(columns[:MOST_COLUMNS] + pairs[:MOST_PAIRS]) if found[1] >= least]
    for effect, _ in drawn:
        panels += [_pair(scale, effect)] if isinstance(effect, PairEffect) else _column(scale, effect)
    panels += [*word_tables(facts), *term_tables(scale)]
    if panels and facts.model.card.notes:
        panels.append(Listing("About the coefficients", wording.bounded(facts.model.card.notes)))
    return PageSection("Effects", panels, _lead(scale, len(columns), len(pairs), len(drawn)))


def _in_order(ranked: Ranked) -> Ranked:
    return sorted(ranked, key=lambda found: -found[1])


def _lead(scale: EffectScale, columns: int, pairs: int, drawn: int) -> str:
    facts = scale.facts
    meaning = f"An effect is all that a column adds to {scale.score_name}, measured from the average training row."
    if scale.has_factors:
        meaning = "A factor is what a column multiplies the prediction by, against the average training row."
    sentences = [meaning, "Grey bars show where the training rows lie, and a band is a 95% interval."]
    sentences += ["A map shows what a pair adds to its two columns."] * bool(pairs)
    sentences += ["Related columns share an effect, and none shows a cause."]
    sentences += ["The kernel's part of the score is not shown."] * bool(facts.model.encoding.kernel)
    if drawn < columns + pairs:
        sentences.append(f"{drawn} of {columns + pairs:,} are drawn. The effects command lists them all.")
    return " ".join(sentences)


def _importance(ranked: Ranked) -> DataTable:
    rows = [
        [Cell(_name(effect), style="words"), Cell(bar=Bar.of(size, ranked[0][1])), Cell(wording.number(size, 3))]
        for effect, size in ranked[:MOST_RANKED]
    ]
    note = "The standard deviation of each one's part of the score, over the training rows."
    return DataTable("Importance", note, heads("Column", "", "Importance"), rows, wide=True, unfolded=10)


def _name(effect: ColumnEffect | PairEffect) -> str:
    return pair_title(effect) if isinstance(effect, PairEffect) else wording.name(effect.column.name)


def _column(scale: EffectScale, column: ColumnEffect) -> Iterator[Panel]:
    """Words have tables of their own."""
    name, kind = column.column.name, column.column.type
    for profile in scale.facts.influence.profiles.of(column) if kind != "text" else ():
        if profile.variance() ** 0.5 < _NEGLIGIBLE * scale.facts.influence.alone[name] and kind == "date":
            continue
        if isinstance(profile, NumberProfile):
            yield from [curve(scale, column, profile)] if profile.number.quantiles else []
        elif kind != "category":
            yield cycle(scale, name, profile)
        else:
            own, is_alone = column.factors[0].own, scale.facts.influence.stands_alone(name)
            yield level_table(scale, name, profile, scale.margins(own) if own and is_alone else None)


def _pair(scale: EffectScale, pair: PairEffect) -> Panel:
    if len(pair.factors) == 2:
        return pair_map(scale, pair)
    return level_table(scale, pair_title(pair), scale.facts.influence.profiles.of_pair(pair))
