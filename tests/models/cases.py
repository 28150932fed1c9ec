"""Seeded problems for the tests of models, with their design matrix written out."""

from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import sparse

from tfx_linear import models
from tfx_linear.models import Design, Rows, Weights, Words, family_of
from tfx_linear.models.design.block_store import BlockStore
from tfx_linear.models.design.blocks import take
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.design.loader import Loader
from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.spec.keys import ModelSpec, TrainSpec

KINDS = {
    "linear": ({"type": "linear"}, 0),
    "logistic": ({"type": "logistic"}, 2),
    "softmax": ({"type": "softmax"}, 3),
    "hinge": ({"type": "svm"}, 2),
    "squared_hinge": ({"type": "svm", "loss": "squared_hinge"}, 2),
    "hinge_of_three": ({"type": "svm"}, 3),
}
LOG_LINKS = {kind: ({"type": kind}, 0) for kind in ("poisson", "gamma", "tweedie")}
_ALL_KINDS = KINDS | LOG_LINKS
FAMILIES = {kind: family_of(ModelSpec(**keys)) for kind, (keys, _) in _ALL_KINDS.items()}


@dataclass(frozen=True)
class Case:
    kind: str
    rows: Rows
    terms: Design

    @property
    def classes(self):
        return ["ant", "bee", "cat"][: _ALL_KINDS[self.kind][1]]

    @property
    def matrix(self):
        ones = np.zeros((len(self.rows), self.terms.sparse))
        ones[np.arange(len(self.rows))[:, None], self.rows.categories] = 1
        if words := self.rows.words:
            ones[np.repeat(np.arange(len(self.rows)), np.diff(words.row_splits)), words.indices] = 1
        return np.hstack([self.rows.dense, ones])

    def model(self, **keys):
        return ModelSpec(**_ALL_KINDS[self.kind][0], **keys)

    def with_rows(self, **fields):
        return replace(self, rows=replace(self.rows, **fields))

    def with_penalties(self, *blocks):
        return replace(self, terms=replace(self.terms, penalties=blocks))

    def part(self, chosen):
        return replace(self, rows=take(self.rows, chosen))

    def fit(
        self,
        train=None,
        *,
        l2=0.01,
        l1=0,
        class_weight="none",
        errors="classical",
        interval=None,
        chunk_rows=10**9,
        **options,
    ):
        chunks = (take(self.rows, slice(start, start + chunk_rows)) for start in range(0, len(self.rows), chunk_rows))
        model = self.model(
            l2=l2, l1=l1, class_weight=class_weight, errors=errors, **{"interval": interval} if interval else {}
        )
        return models.fit(chunks, self.terms, self.classes, model, TrainSpec(**(train or {})), **options)

    def objective(self, weights: Weights, l2, l1=0):
        coefficients = weights.coefficients
        losses = FAMILIES[self.kind].row_losses(self.rows.label, self.matrix @ coefficients + weights.intercept)
        quadratic, l1_weights = self.penalty(l2, l1)
        penalty = np.sum(coefficients * (quadratic @ coefficients)) / 2 + np.sum(l1_weights @ np.abs(coefficients))
        return np.average(losses, weights=self.rows.weight) + penalty

    def penalty(self, l2, l1):
        """As `PenaltyBlock` defines it: the matrix Q of w' Q w / 2, and each column's factor of |w|."""
        count = self.terms.count
        unnamed = np.ones(count)
        unnamed[[column for block in self.terms.penalties for column in block.columns]] = 0
        quadratic, l1_weights = sparse.diags_array(l2 * unnamed, format="csr"), l1 * unnamed
        for block in self.terms.penalties:
            picks = sparse.eye_array(len(block.columns), count, k=block.columns.start, format="csr")
            matrix = sparse.csr_array(np.eye(len(block.columns)) if block.matrix is None else block.matrix)
            quadratic = quadratic + block.strength * (l2 if block.follows_l2 else 1) * picks.T @ matrix @ picks
            l1_weights[block.columns] += l1 * block.l1_weight
        return quadratic, l1_weights

    @contextmanager
    def as_the_solvers_see_it(self, l2, l1):
        family, classes, workers = (
            family_of(self.model(l2=l2, l1=l1)),
            len(self.classes),
            models.join_workers(TrainSpec()),
        )
        with closing(BlockStore(workers.local_devices, 2**30, None)) as store:
            data = Loader(self.terms, family, classes, TrainSpec()).load([self.rows], store, workers)
            yield Objective(Subset(data), np.ones(classes), Penalty.of(self.terms, l2, l1))


def from_arrays(kind, dense, label, weight=None):
    rows = Rows(np.asarray(dense), np.zeros((len(label), 0), np.int32), np.asarray(label, np.float64), weight)
    return Case(kind, rows, Design(rows.dense.shape[1]))


def random_case(kind, seed=0, rows=200, dense=5, levels=(3, 4), words=0, weighted=False, signal=1.0, groups=0):
    """Each slot ends with a term that no row has."""
    random = np.random.default_rng(seed)
    starts = np.cumsum([0, *(count + 1 for count in levels)])
    categories = (starts[:-1] + random.integers(0, levels, (rows, len(levels)))).astype(np.int32)
    text = None
    if words:
        owners, indices = np.nonzero(random.random((rows, words)) < 4 / words)
        text = Words((starts[-1] + indices).astype(np.int32), np.searchsorted(owners, np.arange(rows + 1)))
    weight = random.uniform(0.2, 3, rows) if weighted else None
    blank = Rows(random.normal(size=(rows, dense)), categories, np.zeros(rows), weight, text)
    blank = replace(blank, group=np.arange(rows) % groups) if groups else blank
    case = Case(kind, blank, Design(dense, int(starts[-1]) + words))
    outputs = max(len(case.classes), 1)
    truth = Weights(signal * random.normal(size=(case.terms.count, outputs)), np.zeros(outputs))
    if kind in LOG_LINKS:
        return case.with_rows(label=_drawn(kind, np.exp(0.3 * models.row_scores(blank, truth)[:, 0]), random))
    scores = models.row_scores(blank, truth) + random.gumbel(size=(rows, outputs))
    return case.with_rows(label=scores.argmax(axis=1).astype(np.float64) if case.classes else scores[:, 0])


def _drawn(kind, mean, random):
    if kind == "gamma":
        return random.gamma(2, mean / 2)
    counts = 1.0 * random.poisson(mean)
    return counts if kind == "poisson" else random.gamma(2 * counts, 0.5)


def flat(weights: Weights):
    return np.vstack([weights.intercept, weights.coefficients])


class Interrupted(Exception):
    pass


def interrupt(case, step, note=False, **options):
    def on_progress(progress):
        if progress.step == step and bool(progress.note) == note:
            raise Interrupted

    with pytest.raises(Interrupted):
        case.fit(on_progress=on_progress, **options)


GROUP_SIZES = {
    "two": [16_000] * 2,
    "eight": [4000] * 8,
    "a tiny one": [31_997, 3],
    "a huge one": [29_000] + [1] * 3000,
    "halving": [2**power for power in range(15)],
    "many": [4] * 8000,
}


def grouped(case, sizes):
    return case.with_rows(group=np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes)))
