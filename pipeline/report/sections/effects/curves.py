"""The effect of a number or a date, over the rows beneath it."""

import numpy as np

from tfx_linear.checks.metrics.mean import Z_95
from tfx_linear.features.terms.curve import Curve
from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.term import MISSING
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, PALETTE, Plot
from tfx_linear.pipeline.report.sections.effects.scale import EffectScale
from tfx_linear.serving.effects.decomposition import ColumnEffect
from tfx_linear.serving.effects.profiles import EffectProfile, NumberProfile, is_whole

_BARS = 40
_SLOPE_POINTS = 41
_MOST_WHOLE_NUMBERS = 100
_MOST_DOTS = 25
_NARROW = 0.05  # Of the axis.
_TAIL = 0.25  # How far the axis may reach beyond the 1% and 99% quantiles, as a share of their distance.


def curve(scale: EffectScale, column: ColumnEffect, profile: NumberProfile) -> Plot:
    number, is_date = profile.number, column.column.type == "date"
    x = _axis(number, is_date, may_be_logarithmic=bool(len(profile.edges)))
    (low, high), whole = x.value([0, 1]), _whole_numbers(number, x)
    along = whole if len(whole) else _around_edges(profile, x)
    values = scale.facts.influence.profiles.at(column, along)
    margin, meaning = _margin(scale, column, along)
    outputs = scale.outputs(profile.values, profile.shares, len(PALETTE))
    notes = [meaning, _beyond(number, low, high, is_date), _missing(scale, profile, outputs)]
    title = wording.name(number.column) + ", trend" * is_date
    plot = _plot(scale, title, " ".join(filter(None, notes)), x, values[:, outputs], margin)
    plot.beneath(*_histogram(profile, x, whole))
    if margin.any():
        plot.band(along, scale.shown(values[:, 0] - margin), scale.shown(values[:, 0] + margin), BLUE)
    _trace(plot, scale, along, values, outputs, has_dots=0 < len(whole) <= _MOST_DOTS)
    return plot


def cycle(scale: EffectScale, column: str, profile: EffectProfile) -> Plot:
    """Of a date's month, weekday or hour."""
    levels = [level for level in profile.levels if level != MISSING]
    shares, along = profile.shares[: len(levels)], np.arange(len(levels))
    values = np.where(shares[:, None] > 0, profile.values[: len(levels)], np.nan)
    outputs = scale.outputs(profile.values, profile.shares, len(PALETTE))
    title, x = f"{wording.name(column)}, {profile.part}", Axis.of_levels(profile.part, levels)
    plot = _plot(scale, title, _missing(scale, profile, outputs), x, values[:, outputs], np.zeros(len(levels)))
    plot.beneath(np.arange(len(levels) + 1) - 0.5, shares)
    _trace(plot, scale, along, values, outputs, has_dots=True)
    return plot


def _plot(scale: EffectScale, title: str, note: str, x: Axis, values: np.ndarray, margin: np.ndarray) -> Plot:
    # A band may be endless where rows are few, and must not flatten the curve.
    room = np.minimum(margin, np.nanmax(np.abs(values), initial=0) / 2)[:, None]
    y = Axis.above_bars(scale.title, scale.shown(values - room), scale.shown(values + room), scale.shown(0))
    plot = Plot(title, note, x, y)
    plot.horizontal(float(scale.shown(0)))
    return plot


def _trace(
    plot: Plot, scale: EffectScale, along: np.ndarray, values: np.ndarray, outputs: list[int], has_dots: bool = False
) -> None:
    names = scale.facts.outputs
    for place, output in enumerate(outputs):
        colour = PALETTE[output if 2 < len(names) <= len(PALETTE) else place]
        plot.line(along, scale.shown(values[:, output]), colour, names[output] * (len(names) > 1))
        if has_dots:
            plot.dots(along, scale.shown(values[:, output]), colour, style="dot solid")


def _whole_numbers(number: Number, x: Axis) -> np.ndarray:
    """Those on the axis, if the column holds only a few such. What lies between them is of no interest."""
    low, high = np.clip(x.value([0, 1]), number.quantiles[0], number.quantiles[-1])
    is_few = is_whole(number) and not x.is_logarithmic and high - low <= _MOST_WHOLE_NUMBERS
    return np.arange(np.ceil(low), np.floor(high) + 1) if is_few else np.empty(0)


def _around_edges(profile: NumberProfile, x: Axis) -> np.ndarray:
    """Both ends of each interval. A narrow one gets only its middle, since its jumps would look like noise."""
    ends = x.value([0, 1])
    bounds = np.r_[ends[0], profile.edges[(profile.edges > ends[0]) & (profile.edges < ends[1])], ends[1]]
    lows, highs = bounds[:-1], np.nextafter(bounds[1:], -np.inf)
    is_wide = (np.diff(x.position(bounds)) > _NARROW) | (len(bounds) <= _MOST_DOTS)
    spread = x.value(np.linspace(0, 1, _SLOPE_POINTS if profile.has_slope else 0))
    spread = spread[is_wide[np.searchsorted(bounds[1:-1], spread, side="right")]]
    return np.unique(np.r_[lows[is_wide], highs[is_wide], (lows / 2 + highs / 2)[~is_wide], spread])


def _histogram(profile: NumberProfile, x: Axis, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of the bars, and their shares."""
    values = np.array(profile.number.quantiles)
    bounds, below = x.value(np.linspace(0, 1, _BARS + 1)), np.linspace(0, 1, len(values))
    if len(whole):
        bounds = np.r_[whole - 0.5, whole[-1] + 0.5]
        if len(profile.edges) >= len(whole) / 2:  # Their shares are exact, where a quantile stands for a whole percent.
            values = np.r_[values[0] - 0.5, np.ceil(profile.edges) - 0.5, values[-1] + 0.5]
            below = np.r_[0, profile.below, 1]
    return bounds, np.diff(np.interp(bounds, values, below))


def _axis(number: Number, is_date: bool, may_be_logarithmic: bool) -> Axis:
    quantiles, label = np.array(number.quantiles), wording.name(number.column)
    first, median, last = quantiles[[1, len(quantiles) // 2, -2]]
    if may_be_logarithmic and quantiles[0] > 0 and last > 10 * median and not is_date:
        ends = np.exp(_without_wild_ends(np.log(quantiles)))
        return Axis.logarithmic(f"{label}, on a log scale", ends)
    ends = _without_wild_ends(quantiles) if first < last else quantiles[[0, -1]]
    if is_date:
        return Axis.of_dates(label, ends)
    if not is_whole(number):
        return Axis.around(label, ends)
    low, high = quantiles[[0, -1]] if quantiles[-1] - quantiles[0] < _MOST_DOTS else np.round(ends)
    return Axis.around(label, [low - 0.5, high + 0.5], whole=True)


def _without_wild_ends(quantiles: np.ndarray) -> np.ndarray:
    tail = _TAIL * (quantiles[-2] - quantiles[1])
    return np.clip(quantiles[[0, -1]], quantiles[1] - tail, quantiles[-2] + tail)


def _margin(scale: EffectScale, column: ColumnEffect, along: np.ndarray) -> tuple[np.ndarray, str]:
    """Half the width of the 95% interval, or 0 where it is not known, and a note on it."""
    steps = [(one.factor, one.own) for one in column.factors if isinstance(one.factor, Buckets)]
    margin, note = np.zeros(len(along)), ""
    if len(scale.facts.outputs) > 1:
        return margin, note
    if not steps and column.terms and isinstance(line := column.terms[0].term, Number):
        margin = scale.margins(column.terms[0]) * np.abs(along - line.mean)
    for buckets, own in steps:
        codes = np.searchsorted(buckets.edges, along, side="right")
        if own and isinstance(own.term, Curve) and own.term.errors:
            return Z_95 * np.array(own.term.errors)[codes], note
        if own and len(steps) == 1 and not column.terms and np.isfinite(margin := scale.margins(own)[codes]).any():
            note = "The band is that of the difference from the first bucket."
    return np.nan_to_num(margin), note


def _beyond(number: Number, low: float, high: float, is_date: bool) -> str:
    least, most = number.quantiles[0], number.quantiles[-1]
    ends = [
        wording.date(end)[:10] if is_date else wording.number(end) for end in (least, most) if not low <= end <= high
    ]
    return f"A few rows lie beyond the plot, as far as {' and '.join(ends)}." if ends else ""


def _missing(scale: EffectScale, profile: EffectProfile, outputs: list[int]) -> str:
    if profile.levels[-1] != MISSING or len(outputs) > 1:
        return ""
    effect, share = scale.text(profile.values[-1, outputs[0]]), wording.percent(profile.shares[-1])
    return f"Where it is missing, in {share} of the rows, the {scale.title.lower()} is {effect}."
