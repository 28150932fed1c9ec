"""What a user should know of a fit, in words."""

from collections.abc import Sequence

from tfx_linear.components.trainer.table_source import TableSource
from tfx_linear.data.names import listed, quoted
from tfx_linear.features.terms.term import INTERCEPT
from tfx_linear.models import Family, Fit, Inference
from tfx_linear.models.smoothing.trial import gain_of_curves

_OVERDISPERSED = 1.2  # From here, classical errors are a tenth too small.
_EVIDENCE = 3  # Standard errors.
_FEW_CLUSTERS = 30
_TRIAL_ROWS, _TRIAL_CELLS = 10_000, 200_000


def fit_notices(fit: Fit, family: Family, terms: Sequence[str], mean_weight: float = 1) -> list[str]:
    notices = [*fit.notices, *_overdispersion(fit, family, mean_weight)]
    if fit.inference:
        return notices + _of_inference(fit.inference, family, terms)
    if family.model.errors == "robust":
        notices.append(f"model.errors: is robust, but the fit has no standard errors: {fit.no_inference_reason}")
    return notices


def _overdispersion(fit: Fit, family: Family, mean_weight: float) -> list[str]:
    if not fit.dispersion:
        return []
    # Weights multiply Pearson's statistic. Small ones may stand for exposures, under which it is 1 as it is.
    unit = max(mean_weight, 1)
    estimate, error = fit.dispersion.estimate / unit, fit.dispersion.standard_error / unit
    if estimate < max(_OVERDISPERSED, 1 + _EVIDENCE * error):
        return []
    if not fit.inference:
        advice = (
            "Standard errors that allow for it need model.errors: robust, and a fit with no penalty, curves or pairs."
        )
    elif family.model.errors == "robust":
        advice = "The robust standard errors allow for it."
    else:
        advice = f"The standard errors are about {estimate**0.5:,.1f} times too small: set model.errors to robust."
    return [
        f"overdispersion: the counts vary {estimate:,.1f} times as much around their predictions as the model "
        f"expects. That alone does not bias the predictions. {advice} For amounts, set model.type to tweedie or gamma."
    ]


def _of_inference(inference: Inference, family: Family, terms: Sequence[str]) -> list[str]:
    names = [INTERCEPT, *terms]
    if family.has_classes:
        cause = "some rows of one class are told apart without a mistake"
    else:
        cause = "the label is 0 in all rows of some kind, whose prediction then falls to 0 (a penalty prevents that)"
    found = {
        "dropped, because earlier terms determine them": [terms[term] for term in inference.dropped],
        f"no finite estimate, because {cause}": [names[column] for column in inference.unbounded],
    }
    notices = [f"{remark}: {listed(its_terms, most=50)}" for remark, its_terms in found.items() if its_terms]
    if inference.clusters and inference.clusters < _FEW_CLUSTERS:
        notices.append(
            f"the standard errors are clustered by data.split.by, which has only {inference.clusters} groups among the "
            f"training rows. With fewer than {_FEW_CLUSTERS} they tend to be too small."
        )
    return notices


def curve_notices(fit: Fit, family: Family, source: TableSource) -> list[str]:
    encoding = source.encoding
    if encoding.was_searched or encoding.kernel or not encoding.lines or not fit.converged:
        return []
    cells = (encoding.dense_count + len(encoding.slots)) * len(fit.weights.intercept)
    rows = source.training_sample(min(max(_TRIAL_CELLS // cells, 500), _TRIAL_ROWS))
    if not (found := gain_of_curves(family, rows, fit.weights, len(encoding.lines))):
        return []
    column = quoted(encoding.lines[found[1]].column)
    return [
        f"curves would lower the loss by {found[0]:.0%} or more, above all for {column}. Set features.curves to auto."
    ]
