"""How a classifier turns scores into a class, and what that does to the test rows."""

import numpy as np

from tfx_linear.data.names import quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Cell
from tfx_linear.spec.keys import ErrorCosts


def threshold_figure(facts: Facts) -> Cell:
    """Of two classes."""
    if facts.family.has_probabilities:
        return Cell(wording.number(facts.family.model.cutoff_probability), "on the probability")
    return Cell(wording.number(facts.family.cutoff), "on the score")


def decision_rule(facts: Facts) -> str:
    if not facts.classes:
        return ""
    measure = "probability" if facts.family.has_probabilities else "score"
    if len(facts.classes) > 2:
        return f"It has no threshold: a row gets the class of the highest {measure}.{_low_accuracy(facts)}"
    rule = f"A row is predicted {quoted(facts.classes[1])} from a {measure} of {threshold_figure(facts).text}"
    return f"{rule}{_costs(facts)}. {_outcome(facts)}{_low_accuracy(facts)}"


def _costs(facts: Facts) -> str:
    if not isinstance(costs := facts.family.model.threshold, ErrorCosts):
        return ""
    wrongly, missed = map(wording.number, (costs.false_positive, costs.false_negative))
    (_, false_positives), (false_negatives, _) = confusion = np.array(facts.evaluation.confusion)
    cost = false_positives * costs.false_positive + false_negatives * costs.false_negative
    constant = min(confusion.sum(axis=1) * [costs.false_positive, costs.false_negative])
    own, other = (wording.number(total / confusion.sum(), 3) for total in (cost, constant))
    return (
        f", because a false positive costs {wrongly} and a false negative {missed}. The mistakes then cost {own} per"
        f" test row, and those of the cheaper constant answer {other}"
    )


def _outcome(facts: Facts) -> str:
    confusion, name = np.array(facts.evaluation.confusion), quoted(facts.classes[1])
    hits, flagged, actual = confusion[1, 1], confusion[:, 1].sum(), confusion[1].sum()
    if not flagged:
        return "No test row reaches that threshold." + " Consider model.threshold." * facts.family.has_probabilities
    text = f"The threshold is reached by {wording.percent(flagged / confusion.sum())} of the test rows"
    text += ", by weight." if facts.layout.weight else "."
    text += f" Of those, {wording.percent(hits / flagged)} are {name}"
    return text + (f", and they include {wording.percent(hits / actual)} of all {name} rows." if actual else ".")


def _low_accuracy(facts: Facts) -> str:
    accuracy, constant = facts.evaluation.metrics["accuracy"], facts.evaluation.constant_metrics["accuracy"]
    if accuracy >= constant:
        return ""
    commonest = facts.classes[int(np.sum(facts.evaluation.confusion, axis=1).argmax())]
    text = f" Its accuracy of {accuracy:.3f} is below the {constant:.3f} of always answering {quoted(commonest)}."
    keys = ["model.class_weight"] * facts.has_class_weights + ["model.threshold"] * bool(facts.family.cutoff)
    if not keys:
        return text
    return f"{text} Accuracy counts all mistakes alike, and under {' and '.join(keys)} some cost more than others."
