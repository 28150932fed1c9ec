"""Features that are ready to fit: the fields of `Rows`, but with `words` as a matrix that -1 pads."""

import gzip
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas
import scipy
from harness.processes import REPOSITORY

from inputs import public, tables

type Arrays = dict[str, np.ndarray]

VOCABULARY = 20_000
_WORDS_DRAWN = 25
_LONGEST_PARAGRAPH = 1000


def mnist(rows: int) -> Arrays:
    def read(name: str, header: int) -> np.ndarray:
        packed = (REPOSITORY / f"data/bundled/mnist/train-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 784)[:rows] / np.float32(255)
    return _numbers(pixels, read("labels-idx1", 8)[:rows])


def mixed(rows: int, label: str = "y") -> Arrays:
    """The mixed table. Every other column is a feature."""
    table = tables.mixed(rows)
    target = table.pop(label).to_numpy(np.float64)
    codes = np.column_stack([column.factorize()[0] for _, column in table.select_dtypes("category").items()])
    return _encoded(table.select_dtypes("number").to_numpy(np.float64), codes) | {"label": target}


def correlated(rows: int, columns: int) -> Arrays:
    """Neighbouring columns have a correlation of 0.5, and a tenth of them bear on the label."""
    random = np.random.default_rng(0)
    numbers = _correlated(random, rows, columns)
    truth = random.normal(0, 0.4, columns) * (random.permutation(columns) < columns / 10)
    return _numbers(numbers, numbers @ truth + random.logistic(size=rows) > 0)


def clusters(rows: int, columns: int, classes: int) -> Arrays:
    """Classes of one size, each a normal cloud that overlaps others."""
    random, label = np.random.default_rng(0), np.arange(rows) % classes
    random.shuffle(label)
    numbers = random.normal(0, 0.7, (classes, columns))[label] + _correlated(random, rows, columns)
    return _numbers(_standardised(numbers), label)


def texts(rows: int) -> Arrays:
    """Words drawn by Zipf's law, each with a random weight."""
    random = np.random.default_rng(0)
    words = np.sort((random.zipf(1.15, (rows, _WORDS_DRAWN)) - 1) % VOCABULARY, axis=1).astype(np.int32)
    words[np.diff(words, axis=1, prepend=-1) == 0] = -1
    scores = np.sum(random.normal(size=VOCABULARY)[words], axis=1, where=words >= 0)
    return _numbers(np.zeros((rows, 0)), scores + random.logistic(size=rows) > np.median(scores)) | {"words": words}


def prose(rows: int) -> Arrays:
    """Paragraphs of two libraries' docstrings, to be told apart. Unlike those of `texts`, real words come in groups."""
    from sklearn.feature_extraction.text import CountVectorizer

    found = [
        (paragraph[:_LONGEST_PARAGRAPH], label)
        for label, library in enumerate((scipy, pandas))
        for path in sorted(Path(library.__path__[0]).rglob("*.py"))
        for docstring in re.findall(r'"""(.*?)"""', path.read_text("utf-8"), re.DOTALL)
        for paragraph in docstring.split("\n\n")
        if len(paragraph) > 100 and ">>>" not in paragraph
    ]
    chosen = np.random.default_rng(0).permutation(len(found))[:rows]
    paragraphs, labels = zip(*(found[at] for at in chosen), strict=True)
    lists = CountVectorizer(binary=True, min_df=2, max_features=VOCABULARY).fit_transform(paragraphs).tolil().rows
    words = np.array(list(zip_longest(*lists, fillvalue=-1)), np.int32).T
    return _numbers(np.zeros((len(labels), 0)), np.array(labels)) | {"words": words}


def claims(rows: int, model: str) -> Arrays:
    """The training rows of freMTPL2, with the rating factors of Wüthrich and Merz's first GLM."""
    table = public.read("fremtpl2_sev" if model == "gamma" else "fremtpl2_freq").query("set == 'train'")[:rows]
    ages = np.digitize(table.VehAge, [1, 11]), np.digitize(table.DrivAge, [21, 26, 31, 41, 51, 71])
    factors = [table.Area, table.VehBrand, table.VehGas, table.Region, table.VehPower.clip(upper=9), *ages]
    codes = np.column_stack([np.unique(factor, return_inverse=True)[1] for factor in factors])
    terms = _encoded(np.column_stack([table.BonusMalus.clip(upper=150), np.log(table.Density)]), codes)
    if model == "gamma":
        return terms | {"label": table.ClaimAmount.to_numpy(np.float64)}
    total, exposure = table.ClaimNb if model == "poisson" else table.ClaimTotal, table.Exposure.to_numpy()
    return terms | {"label": total.to_numpy() / exposure, "weight": exposure}


def claim_sizes(rows: int) -> Arrays:
    """More than the table has: each of its policies with a real claim's size, scaled by the policy's two numbers."""
    terms, sizes = claims(rows, "poisson"), claims(rows, "gamma")["label"]
    label = np.random.default_rng(0).choice(sizes, len(terms["label"])) * np.exp(terms["dense"] @ [0.2, -0.1])
    return {"dense": terms["dense"], "categories": terms["categories"], "label": label}


def word_lists(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All words in a row, and where each text's start."""
    return words[words >= 0], np.append(0, np.cumsum(np.count_nonzero(words >= 0, axis=1)))


def _correlated(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    distances = np.abs(np.subtract.outer(range(columns), range(columns)))
    return random.multivariate_normal(np.zeros(columns), 0.5**distances, rows, method="cholesky")


def _numbers(dense: np.ndarray, label: np.ndarray) -> Arrays:
    return {"dense": dense, "categories": np.zeros((len(label), 0), np.int32), "label": label.astype(np.float64)}


def _encoded(numbers: np.ndarray, codes: np.ndarray) -> Arrays:
    counts = codes.max(axis=0) + 1
    categories = np.ascontiguousarray(codes + np.cumsum(counts) - counts, np.int32)
    return {"dense": _standardised(numbers), "categories": categories}


def _standardised(numbers: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((numbers - numbers.mean(axis=0)) / numbers.std(axis=0))
