"""What a pair adds to its two columns, as a map."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.term import MISSING
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.pictures import LONGEST_SIDE, data_uri, diverging, tinted
from tfx_linear.pipeline.report.drawing.plot import BLUE, ORANGE, Plot
from tfx_linear.pipeline.report.sections.effects.scale import EffectScale
from tfx_linear.serving.effects.decomposition import FactorEffect, PairEffect
from tfx_linear.serving.effects.profiles import is_whole, level_names

MOST_VALUES = 16  # Of a category along the side of a map.
MOST_VALUES_ACROSS = 8
_MISSING_NOTE = "The last cells of {} are for its missing values."
_NO_ROWS = "#dcdfe3"


@dataclass(frozen=True)
class MapSide:
    codes: np.ndarray
    axis: Axis
    note: str = ""


def pair_title(pair: PairEffect) -> str:
    return " × ".join(wording.name(one.factor.name) for one in pair.factors)


def pair_map(scale: EffectScale, pair: PairEffect) -> Plot:
    # Names have room only beside the map, so a category goes there.
    up, across = sorted((0, 1), key=lambda axis: _need_of_room(pair.factors[axis]), reverse=True)
    y, x = _side(scale, pair.factors[up], is_across=False), _side(scale, pair.factors[across], is_across=True)
    codes = {up: y.codes[::-1, None], across: x.codes}
    cells = np.ravel_multi_index((codes[0], codes[1]), pair.sizes)
    values, shares = pair.at(cells.ravel()), pair.fitted.means[cells.ravel()]
    [output], names = scale.outputs(values, shares, 1), scale.facts.outputs
    strongest = _strongest(values[:, output], shares)
    rgb = diverging(values[:, output].reshape(cells.shape) / strongest, ORANGE, BLUE)
    rgb[shares.reshape(cells.shape) == 0] = tinted(_NO_ROWS, 1.0)
    notes = [f"For {names[output]}." * (len(names) > 1), x.note, y.note]
    plot = Plot(pair_title(pair), " ".join(filter(None, notes)), x.axis, y.axis, backdrop=data_uri(rgb), is_map=True)
    plot.key(ORANGE, f"{scale.text(-strongest)} or less")
    plot.key(BLUE, f"{scale.text(strongest)} or more")
    if not shares.all():
        plot.key(_NO_ROWS, "no rows")
    return plot


def _need_of_room(one: FactorEffect) -> int:
    return len(one.factor.levels) if isinstance(one.factor, Category) else 0


def _strongest(values: np.ndarray, shares: np.ndarray) -> float:
    """The size that 99% of the rows stay within, so that one cell does not bleach the others."""
    sizes = np.abs(values)
    found = np.quantile(sizes, 0.99, weights=shares, method="inverted_cdf") if shares.any() else 0
    return float(found or sizes.max() or 1)


def _side(scale: EffectScale, one: FactorEffect, is_across: bool) -> MapSide:
    factor, label = one.factor, wording.name(one.factor.name)
    names, codes, note = level_names(factor), np.arange(len(factor.levels)), ""
    if isinstance(factor, Buckets):
        number = scale.facts.influence.profiles.numbers[factor.column]
        codes = codes[:: -(-len(codes) // LONGEST_SIDE)]
        return MapSide(
            codes,
            _number_axis(factor, codes, number, is_across),
            _MISSING_NOTE.format(label) * (not factor.levels[codes[-1]]),
        )
    if isinstance(factor, Category) and len(codes) > (most := MOST_VALUES_ACROSS if is_across else MOST_VALUES):
        codes = np.sort(np.argsort(-one.shares[:-1], kind="stable")[:most])
        note = f"The {most} commonest values of {label}."
    return MapSide(codes, Axis.of_levels(label, [names[code] for code in codes], is_across), note)


def _number_axis(factor: Buckets, codes: np.ndarray, number: Number, is_across: bool) -> Axis:
    """Each bucket is as wide as the others. A tick names the edge between two, or the one value that a bucket has."""
    label, is_date = wording.name(factor.name), number.name != number.column
    if not factor.levels[0].startswith("["):
        return Axis.of_levels(
            label,
            [wording.number(float(text)) if (text := factor.levels[code]) else MISSING for code in codes],
            is_across,
        )
    edges = np.ceil(factor.edges).tolist() if is_whole(number) else factor.edges
    lows = ["", *wording.ticks(edges, is_date), ""]
    return Axis.of_edges(label, [lows[code] for code in codes], is_across)
