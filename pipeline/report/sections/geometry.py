"""A model of one or two numbers, drawn over its rows."""

import numpy as np
import pyarrow as pa

from tfx_linear.data.names import quoted
from tfx_linear.data.schema.layout import Split
from tfx_linear.features.terms.number import Flag, Number
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.contours import zero_contour
from tfx_linear.pipeline.report.drawing.pictures import data_uri, tinted
from tfx_linear.pipeline.report.drawing.plot import BLUE, INK, ORANGE, PALETTE, Plot, dot_style
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import PageSection

_SPLITS: tuple[Split, Split] = ("train", "test")
_GRID = 48
_GROUPS = 12
_CURVE_POINTS = 200
_SCORED_AT_ONCE = 512  # A kernel makes up to 20,000 terms of each point.


def section(facts: Facts) -> PageSection:
    x = facts.scored("x", *_SPLITS)  # It has no columns, unless the features are one or two numbers.
    axes = [Axis.around(wording.name(c.name), values) for c, values in zip(facts.layout.features, x.T, strict=False)]
    if len(axes) == 1 and len(facts.classes) <= len(PALETTE):
        return PageSection("Fit", [(_class_curves if facts.classes else _fitted_line)(facts, axes[0])])
    return PageSection("Fit", _boundaries(facts, *axes) if axes and 0 < len(facts.classes) <= len(PALETTE) else [])


def _is_straight(facts: Facts) -> bool:
    """Of the score."""
    return all(isinstance(term, Number | Flag) for term in facts.model.encoding.terms)


def _scores(facts: Facts, points: np.ndarray) -> np.ndarray:
    """[points, outputs]."""
    batch = pa.record_batch(list(points.T), names=[column.name for column in facts.layout.features])
    starts = range(0, len(points), _SCORED_AT_ONCE)
    return np.concatenate([facts.influence(batch.slice(start, _SCORED_AT_ONCE)).raw_scores for start in starts])


def _fitted_line(facts: Facts, x: Axis) -> Plot:
    along = np.linspace(x.low, x.high, 2 if _is_straight(facts) and facts.score_is_prediction else _CURVE_POINTS)
    fitted = facts.family.answers(_scores(facts, along[:, None]))["prediction"]
    dots = {split: _dots(facts, split) for split in _SPLITS}
    y = Axis.around(facts.rate_name, fitted, *(label for _, label in dots.values()))
    note = f"The line is the model, and the dots are {'groups in ' * bool(facts.layout.exposure)}a sample of the rows."
    if _is_straight(facts):
        intercept, slope = facts.influence.coefficients[:2, 0]
        sign = "−" if slope < 0 else "+"
        left = facts.label if facts.score_is_prediction else f"The {facts.family.score_name} of {facts.rate_name}"
        note = f"{left} = {wording.number(intercept)} {sign} {wording.number(abs(slope))} · {x.label}. {note}"
    plot = Plot("Fitted line", note, x, y)
    for split, colour in zip(_SPLITS, (BLUE, ORANGE), strict=True):
        plot.dots(*dots[split], colour, split, dot_style(len(dots[split][0])))
    plot.line(along, fitted, INK, "model")
    return plot


def _dots(facts: Facts, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """A row's own rate says little, and is huge where its exposure is tiny, so those rows are pooled."""
    x, label = facts.scored("x", split)[:, 0], facts.scored("label", split)
    if not facts.layout.exposure:
        return x, label
    exposure, known = facts.scored("exposure", split), np.argsort(x)[: np.isfinite(x).sum()]
    groups = [rows for rows in np.array_split(known, _GROUPS) if len(rows)]
    means = np.array([[np.average(one[rows], weights=exposure[rows]) for rows in groups] for one in (x, label)])
    return means[0], means[1]


def _class_curves(facts: Facts, x: Axis) -> Plot:
    along = np.linspace(x.low, x.high, _CURVE_POINTS)
    answers = facts.family.answers(_scores(facts, along[:, None]))
    curves = answers["probabilities" if facts.family.has_probabilities else "scores"]
    y = Axis.share("Probability") if facts.family.has_probabilities else Axis.around("Score", curves)
    note = "The model's answer for each class. Each row of a sample sits on the curve of its true class."
    plot = Plot("Fitted curves", note, x, y)
    values, label = facts.scored("x", *_SPLITS)[:, 0], facts.scored("label", *_SPLITS)
    for index, (name, colour) in enumerate(zip(facts.classes, PALETTE, strict=False)):
        own = values[label == index]
        plot.line(along, curves[:, index], colour, name, "thin")
        plot.dots(own, np.interp(own, along, curves[:, index]), colour, style=dot_style(len(values)))
    return plot


def _boundaries(facts: Facts, x: Axis, y: Axis) -> list[Plot]:
    grid = np.dstack(np.meshgrid(np.linspace(x.low, x.high, _GRID), np.linspace(y.high, y.low, _GRID)))
    scores = _scores(facts, grid.reshape(-1, 2)).reshape(_GRID, _GRID, -1)
    has_margin = not facts.family.has_probabilities and scores.shape[2] == 1
    margins = [zero_contour(grid, scores[..., 0] - side) for side in (-1, 1)] if has_margin else []
    if scores.shape[2] == 1:
        scores = np.dstack([np.full((_GRID, _GRID), facts.family.cutoff), scores])
    backdrop = data_uri(np.array([tinted(colour, 0.1) for colour in PALETTE])[scores.argmax(axis=2)])
    borders = _borders(grid, scores)
    shape = "Separating line" if _is_straight(facts) and len(facts.classes) == 2 else "Boundary"
    notes = {
        "train": "The tint is the predicted class, and a dot's colour is the true one."
        + " The margin is where the score is −1 and 1." * has_margin,
        "test": f"The same model over rows that it has not seen. The label is {quoted(facts.label)}.",
    }
    plots = [Plot(f"{shape}, over {split} rows", notes[split], x, y, backdrop=backdrop) for split in _SPLITS]
    for plot, split in zip(plots, _SPLITS, strict=True):
        points, label = facts.scored("x", split), facts.scored("label", split)
        for index, (name, colour) in enumerate(zip(facts.classes, PALETTE, strict=False)):
            plot.dots(points[label == index, 0], points[label == index, 1], colour, name, dot_style(len(label)))
        plot.segments(borders, INK, "boundary")
        if margins:
            plot.segments(np.concatenate(margins), INK, "margin", "thin faint")
    return plots


def _borders(grid: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Where a class's lead over all others ends. The last class borders only on those before it."""
    leads = (scores[..., k] - np.delete(scores, k, axis=2).max(axis=2) for k in range(scores.shape[2] - 1))
    return np.concatenate([zero_contour(grid, lead) for lead in leads])
