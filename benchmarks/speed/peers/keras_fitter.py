"""Keras's `fit` of a logistic model, kept warm. Usage: speed.peers.keras_fitter PROBLEM FILE

For each line of input, a setting and whether it is a short trial, it fits from zeros and prints a line of JSON.
Tracing and compiling are not timed.
"""

import json
import sys
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from inputs.features import Arrays

from speed.fits.problems import PROBLEMS, Problem, objective

TRIAL_STEPS = 1024


class KerasFit:
    def __init__(self, problem: Problem, data: Arrays, setting: dict[str, Any]) -> None:
        self.problem, self.data, self.setting = problem, data, setting
        size, rate = problem.train["batch_size"], problem.train["learning_rate"]
        self.steps = len(data["label"]) // size
        rows = [data[name][: self.steps * size].astype(np.float32) for name in ("dense", "label")]
        if setting["input"] == "arrays":
            self.inputs = {"x": rows[0], "y": rows[1], "batch_size": size}
        else:  # Cut beforehand, and never shuffled, which spares it work that we do.
            batches = tuple(array.reshape(self.steps, size, -1) for array in rows)
            self.inputs = {"x": tf.data.Dataset.from_tensor_slices(batches), "shuffle": False}
        penalty = keras.regularizers.L2(problem.l2 / 2)
        layer = keras.layers.Dense(1, kernel_initializer="zeros", kernel_regularizer=penalty)
        self.model = keras.Sequential([keras.Input(rows[0].shape[1:]), layer])
        self.model.compile(
            {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam}[problem.train["solver"]](rate),
            keras.losses.BinaryCrossentropy(from_logits=True),
            steps_per_execution=setting["steps_per_execution"],
            jit_compile=setting["jit_compile"],
        )
        self.model.optimizer.build(self.model.trainable_variables)
        self.initial = [(one, one.numpy()) for one in self.model.variables + self.model.optimizer.variables]
        self.run(is_trial=True)

    def run(self, is_trial: bool) -> dict[str, Any]:
        for variable, value in self.initial:
            variable.assign(value)
        trial = {"steps_per_epoch": min(TRIAL_STEPS, self.steps)}
        start = time.perf_counter()
        self.model.fit(**self.inputs, **(trial if is_trial else {"epochs": self.problem.train["epochs"]}), verbose=0)
        return {
            "seconds": time.perf_counter() - start,
            "objective": objective(self.problem, self.data, *self.model.get_weights()),
            "about": ", ".join(
                [f"release {keras.__version__}", *(f"{key} {its}" for key, its in self.setting.items())]
            ),
        }


def main(name: str, file: str) -> None:
    data, fits = dict(np.load(file)), dict[str, KerasFit]()
    for setting, is_trial in map(json.loads, sys.stdin):
        if (key := json.dumps(setting)) not in fits:
            fits[key] = KerasFit(PROBLEMS[name], data, setting)
        print(json.dumps(fits[key].run(is_trial)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
