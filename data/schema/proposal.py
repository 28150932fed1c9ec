"""The model that suits a label, and the column that looks like its exposure, for a first spec."""

import re
from typing import NamedTuple

import numpy as np

from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.spec.errors import InputError

MOST_NUMBERED_CLASSES = 10
SKEWED = 0.75
LEAST_SPREAD = 0.3  # Of the mean. With less, a log link is nearly a straight one.
MANY_ZEROS = 0.1
RARE = 0.02  # The share of rows with the highest count. Codes seldom end on so small a class.
LARGEST_USUAL_COUNT = 50  # Beside many zeros, a larger median is that of an amount.
COUNT_NAME = re.compile(r"\b(counts?|cnt|nb|n|num|number|n?claims|numclaims|visits|events|accidents|deaths|cases)\b")
CLASS_NAME = re.compile(r"\b(class|label|category|type|code|grade|level|rating|digit|group|stage|status)\b")
EXPOSURE_NAME = re.compile(r"\b(exposures?|expos?|(person|policy|car|vehicle) ?years?|at risk)\b")
LENGTH_NAME = re.compile(r"\b(years|months|weeks|days|hours|duration|population|holders)\b")


class Proposal(NamedTuple):
    value: str
    reason: str
    is_sure: bool = True


def propose_model(catalog: Catalog, name: str) -> Proposal:
    label = catalog.evidence[name]
    profile = label.whole
    classes = profile.distinct + (label.written_type != "number" and profile.missing_words > 0)
    if label.written_type == "number" and (profile.fractions or classes > 2):
        values = _values(catalog, name)
        # A few whole numbers from 0 or 1 on, each seen several times, are the codes of classes.
        are_codes = profile.least in (0, 1) and profile.most - profile.least + 1 == classes <= MOST_NUMBERED_CLASSES
        if profile.fractions or not (are_codes and profile.filled >= 3 * classes):
            return _of_numbers(values, _words(name))
        exposure = propose_exposure(catalog, name)
        if _are_counts(values, _words(name), bool(exposure and exposure.is_sure)):
            return Proposal("poisson", f"the label is a count, from {_span(values)}; if these are classes, use softmax")
    if classes < 2 or (label.written_type != "number" and profile.filled > 20 and profile.uniqueness > 0.5):
        found = "only one value" if classes < 2 else "a different value in most rows"
        raise InputError(f"{quoted(name)} has {found}, so it cannot be predicted. Name another with --label.")
    if classes == 2:
        return Proposal("logistic", "the label has two classes; svm works too")
    other = "linear" if label.written_type == "number" else "svm"
    return Proposal("softmax", f"the label has {classes:,} classes; {other} works too")


def propose_exposure(catalog: Catalog, label: str) -> Proposal | None:
    """It is sure of a column that is named so, and has a number above 0 in every row."""
    profiles = {name: one.whole for name, one in catalog.evidence.items() if one.type == "number" and name != label}
    usable = [name for name, one in profiles.items() if one.values == one.rows and one.least > 0]
    meaning = "the time or volume that the label is a total over"
    if named := [name for name in profiles if EXPOSURE_NAME.search(_words(name))]:
        if name := next((name for name in named if name in usable), None):
            return Proposal(name, f"{meaning}, guessed from its name")
        return Proposal(named[0], f"looks like {meaning}, but needs a number above 0 in every row", is_sure=False)
    name = next((name for name in usable if LENGTH_NAME.search(_words(name))), None)
    return Proposal(name, f"if that is {meaning}", is_sure=False) if name else None


def _are_counts(values: np.ndarray, words: str, has_exposure: bool) -> bool:
    """Of whole numbers that could be codes. Counts start at 0, have one peak, and thin out to a rare highest one."""
    if COUNT_NAME.search(words) and not CLASS_NAME.search(words):
        return True
    sizes = np.bincount(values.astype(int))
    steps, noise = np.diff(sizes), 2 * np.sqrt(sizes[1:] + sizes[:-1])
    has_one_peak = np.all(np.where(np.arange(len(steps)) < sizes.argmax(), -steps, steps) <= noise)
    thins_out = sizes[0] > 0 and has_one_peak and sizes[-1] < RARE * len(values)
    return bool(thins_out and _may_be_counts(values, words) and (len(sizes) > 3 or has_exposure))


def _may_be_counts(values: np.ndarray, words: str) -> bool:
    """A count's variance is about its mean, or more. That of a grade is far less."""
    return not CLASS_NAME.search(words) and bool(values.var() > 0.6 * (values.mean() - values.min()))


def _of_numbers(values: np.ndarray, words: str) -> Proposal:
    if values.min() < 0 or values.min() == values.max():
        return Proposal("linear", "the label is a number")
    positive, zeros, skewness = values[values > 0], np.mean(values == 0), _skewness(values)
    is_skewed = skewness > max(SKEWED, 2 * (6 / len(values)) ** 0.5)  # Twice the standard error of a skewness.
    is_amount = zeros >= MANY_ZEROS and np.median(positive) > LARGEST_USUAL_COUNT
    is_small = (
        values.min() <= 1
        and _may_be_counts(values, words)
        and not is_amount
        and (is_skewed or values.var() < 2 * values.mean())
    )
    if np.all(values == values.round()) and (COUNT_NAME.search(words) or is_small):
        return Proposal("poisson", f"the label is a count, from {_span(values)}; linear could predict less than 0")
    if is_skewed and zeros >= MANY_ZEROS:
        return Proposal("tweedie", f"the label is an amount that is 0 in {zeros:.0%} of the rows, and skewed")
    is_spread = values.std() > LEAST_SPREAD * values.mean()
    if is_skewed and is_spread and not zeros and abs(_skewness(np.log(values))) < 0.75 * skewness:
        figures = f"its mean is {values.mean():,.6g}, and its median {np.median(values):,.6g}"
        return Proposal("gamma", f"the label is a positive, skewed amount: {figures}")
    return Proposal("linear", "the label is a number")


def _values(catalog: Catalog, name: str) -> np.ndarray:
    reading = catalog.reading(name, "number", is_declared=True)
    files = (file for file in catalog.files if name in file.positions)
    cells = (rows.columns[file.positions[name]] for file in files for rows in file.read_rows([reading]))
    return np.concatenate([convert(column, reading, catalog.csv)[0].drop_null().to_numpy() for column in cells])


def _skewness(values: np.ndarray) -> float:
    centred = (values - values.mean()) / np.ptp(values)
    return float(np.mean(centred**3) / np.mean(centred**2) ** 1.5)


def _span(values: np.ndarray) -> str:
    return f"{values.min():,.0f} to {values.max():,.0f}"


def _words(name: str) -> str:
    """ClaimNb and claim_nb are both "claim nb"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
