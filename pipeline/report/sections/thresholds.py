"""How well a classifier's scores rank the test rows, and whether its probabilities hold."""

import numpy as np
from scipy.special import expit

from tfx_linear.checks.metrics.mean import wilson
from tfx_linear.checks.metrics.ranking import Ranking
from tfx_linear.data.names import counted, quoted
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, ORANGE, PALETTE, Plot
from tfx_linear.pipeline.report.facts import Facts

_CURVE_POINTS = 200
_ROWS_PER_BIN = 15


def threshold_plots(facts: Facts) -> list[Plot]:
    return _of_two_classes(facts) if len(facts.classes) == 2 else _of_many_classes(facts)


def _of_two_classes(facts: Facts) -> list[Plot]:
    cutoff, name = facts.family.cutoff, facts.classes[1]
    scores, positive, negative = (np.array(facts.evaluation.ranking[key]) for key in ("scores", "positive", "negative"))
    if not (positive.any() and negative.any()):
        return []
    on_score = not facts.family.has_probabilities
    ranking = Ranking(scores if on_score else expit(scores), positive, negative, len(scores))
    note = f"As the threshold falls, more {quoted(name)} rows are found, and more others are mistaken for them."
    trade_off = _trade_off(ranking, on_score, f"What each threshold would give for {quoted(name)}.")
    trade_off.vertical(cutoff if on_score else expit(cutoff), "threshold in use")
    plots = [_roc({"model": ranking}, note), trade_off]
    note = f"Test rows in groups of like probability, against the share of each that is {quoted(name)}."
    return plots if on_score else [*plots, _calibration(ranking, facts.rows("test"), note)]


def _of_many_classes(facts: Facts) -> list[Plot]:
    on_score = not facts.family.has_probabilities
    scores = facts.answers()["scores" if on_score else "probabilities"]
    is_class = facts.scored("label", "test")[:, None] == np.arange(scores.shape[1])
    sample = f"on {counted(len(scores), 'test row')}" + ", unweighted" * bool(facts.layout.weight)
    pooled = _ranking(scores.ravel(), is_class.ravel())
    curves = {"all classes together": pooled}
    if len(facts.classes) <= len(PALETTE):
        curves = {name: _ranking(scores[:, k], is_class[:, k]) for k, name in enumerate(facts.classes)}
    roc = _roc(curves, f"Each class against the rest, {sample}. The nearer the top left corner, the better.")
    note = f"All classes together, each predicted wherever it reaches the threshold, {sample}."
    plots = [roc, _trade_off(pooled, on_score, note)]
    note = f"The probability of each class, against how often it is the true one, {sample}."
    return plots if on_score else [*plots, _calibration(pooled, scores.size, note)]


def _ranking(scores: np.ndarray, is_positive: np.ndarray) -> Ranking:
    return Ranking.of(scores, is_positive, np.ones(len(scores)))


def _from_the_top(weights: np.ndarray) -> np.ndarray:
    """The weight at each score or above."""
    return np.cumsum(weights[::-1])[::-1]


def _roc(curves: dict[str, Ranking], note: str) -> Plot:
    plot = Plot("ROC curve", note, Axis.share("False positive rate"), Axis.share("True positive rate"))
    for (name, ranking), colour in zip(curves.items(), PALETTE, strict=False):
        if ranking.positive.any() and ranking.negative.any():
            pooled = ranking.pooled(_CURVE_POINTS)
            x, y = (np.r_[_from_the_top(side) / side.sum(), 0] for side in (pooled.negative, pooled.positive))
            plot.line(x, y, colour, name)
    plot.diagonal("chance")
    return plot


def _trade_off(ranking: Ranking, on_score: bool, note: str) -> Plot:
    ranking = ranking.pooled(2 * _CURVE_POINTS)
    found, mistaken = _from_the_top(ranking.positive), _from_the_top(ranking.negative)
    kept = found + mistaken > 0
    x = Axis.around("Threshold on the score", ranking.scores, 0) if on_score else Axis.share("Threshold on probability")
    plot = Plot("Precision and recall by threshold", note, x, Axis.share("Precision, recall"))
    # Any threshold between two scores acts as the higher one, so the curves are steps.
    edges = np.repeat(np.r_[ranking.scores[0] if on_score else 0, ranking.scores[kept]], 2)[1:-1]
    plot.line(edges, np.repeat(found[kept] / (found + mistaken)[kept], 2), BLUE, "precision")
    plot.line(edges, np.repeat(found[kept] / found[0], 2), ORANGE, "recall")
    return plot


def _calibration(ranking: Ranking, rows: int, note: str) -> Plot:
    weight = ranking.positive + ranking.negative
    middle = (np.cumsum(weight) - weight / 2) / weight.sum()
    # Bins are cut by rank and by probability in equal parts, so that neither a crowd near 0 nor a thin middle is lost.
    count = min(max(rows // _ROWS_PER_BIN, 3), 10)
    bins = np.minimum((middle + ranking.scores) / 2 * count, count - 1).astype(int)
    sums = np.array([np.bincount(bins, values) for values in (weight, weight * ranking.scores, ranking.positive)])
    totals, *filled = sums[:, sums[0] > 0]
    promised, observed = filled / totals
    plot = Plot("Calibration", note, Axis.share("Predicted probability"), Axis.share("Observed share"))
    low, high = np.array(list(map(wilson, observed, totals / totals.sum() * rows))).T
    plot.line(promised, observed, BLUE, "model")
    plot.segments(np.c_[promised, low, promised, high], BLUE, "95% interval", "thin faint")
    plot.dots(promised, observed, BLUE, style="dot solid")
    plot.diagonal("perfect")
    return plot
