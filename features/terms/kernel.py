"""Rahimi and Recht's random features, whose inner product approaches height * exp(-gamma * squared distance)."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self

import numpy as np
import scipy

from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.pixels import Pixels
from tfx_linear.features.terms.term import DenseTerm, Mapper, Term, TrainingData, mappers
from tfx_linear.spec import InputError

# In total variances of the numbers. At a height of 1, the small penalty that the kernel needs lets those overfit.
HEIGHT = 10


class Kernel(DenseTerm):
    is_readable = False

    size: int
    gamma: float
    height: float  # The kernel's value at a distance of 0.
    seed: int
    blur: float = 0

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        summary, keys = data.summary, data.features.kernel
        if not keys:
            return []
        variance = sum(summary.numbers.variance[at] / one.scale**2 for at, one in enumerate(Number.learn(data)))
        variance += summary.pixels.variance.sum() if summary.pixels else 0
        if not variance:
            raise InputError("features.kernel: needs a number column or an image that varies")
        if keys.blur and not summary.pixels:
            raise InputError("features.kernel.blur: needs an image. Remove it.")
        gamma = 1 / variance if keys.gamma == "auto" else keys.gamma
        return [cls(size=keys.size, gamma=gamma, height=HEIGHT * variance, seed=data.seed, blur=keys.blur or 0)]

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        [term], scaled = terms, [other for other in others if isinstance(other, Number | Pixels)]
        random, shape = np.random.default_rng(term.seed), (sum(one.width for one in scaled), term.size)
        frequencies = random.normal(0, np.sqrt(2 * term.gamma), shape).astype(np.float32)
        for one, end in zip(scaled, accumulate(one.width for one in scaled), strict=True):
            if term.blur and isinstance(one, Pixels):
                # The blur is symmetric, so it may as well be applied to the frequencies, once.
                images = frequencies[end - one.width : end].reshape(*one.image.shape, -1)
                images[:] = scipy.ndimage.gaussian_filter(images, term.blur, axes=(0, 1))
        phases = random.uniform(0, 2 * np.pi, term.size).astype(np.float32)
        parts, amplitude = mappers(scaled, others), (2 * term.height / term.size) ** 0.5
        return lambda rows: rows.waves(rows.join([part(rows) for part in parts]), frequencies, phases, amplitude)

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def names(self) -> list[str]:
        return [f"kernel[{index}]" for index in range(self.size)]
