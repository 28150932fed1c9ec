"""Replays real streams through every rule that the data gate applies to a new file, with faults planted in some.

Usage: python benchmarks gate.faults [--windows 30 4] [--streams NAME ...] [--verbose]
The tables are in the folder that TFX_LINEAR_REFERENCE_DATA names. Exits 1 if a goal is missed.

Each night the live model is fitted to the window, and the next file is judged. A sound file that is refused is then
accepted, as its operator would. Every fourth file is also judged with each fault planted in it. A fault's cost is the
extra loss, on the sound test rows, of a model that learned from the broken file in place of the sound one. It is
"surely costly" if the cost stays above 25% less two standard errors, with copies of a row counted once.
The goal for faults is over all windows that are run.
"""

import argparse
import sys
from collections import Counter

import numpy as np
import pandas as pd
from inputs.public import reference_data
from scipy.stats import sem

from gate.streams import FAULTS, Stream, streams
from tfx_linear.checks.gate.judgement import Gate, Judgement

MOST_REFUSED = {30: 0.01, 4: 0.02}
LEAST_CAUGHT = 0.9
COSTLY = 0.25


def judge(gate: Gate, stream: Stream, rows: pd.DataFrame) -> Judgement:
    faults = gate.judge_columns(stream.describe(rows))
    return Judgement(faults) if faults else gate.judge_rows(stream.batch(rows))


def replay(stream: Stream, window: int, verbose: bool) -> Counter[str]:
    counts, jumps, files = Counter[str](), list[float](), list(stream.files.values())
    for night, name in list(enumerate(stream.files))[1:]:
        gate, new = stream.gate(files[:night][-window:], jumps), files[night]
        found = judge(gate, stream, new)
        jumps += [] if found.jump is None else [found.jump]
        counts.update(sound=1, refused=bool(found.faults))
        if verbose and found.faults:
            print(f"  refused {name}: {found.faults[0]}")
        if night % 4 == 0:
            counts += plant_faults(gate, stream, files[:night][1 - window :], new, name if verbose else None)
    return counts


def plant_faults(
    gate: Gate, stream: Stream, known: list[pd.DataFrame], new: pd.DataFrame, name: str | None
) -> Counter[str]:
    sound, counts = pd.concat([*known, new]), Counter[str]()

    test = sound[sound.test]
    distinct = ~test.duplicated().to_numpy()

    def losses_after(file: pd.DataFrame) -> np.ndarray:
        rows = pd.concat([*known, file])
        return stream.losses(stream.fit(rows[~rows.test]), test)

    usual = losses_after(new)
    for fault, plant in FAULTS.items():
        broken = plant(new, stream.main, stream.layout.label.name)
        extra, is_caught = losses_after(broken) - usual, bool(judge(gate, stream, broken).faults)
        cost = extra.mean() / usual.mean()
        least = (extra[distinct].mean() - 2 * sem(extra[distinct])) / usual[distinct].mean()
        for kind, applies in {"all": True, "costly": cost > COSTLY, "surely costly": least > COSTLY}.items():
            counts.update({kind: int(applies), f"{kind} caught": int(applies and is_caught)})
        if name and cost > COSTLY and not is_caught:
            print(f"  missed {name}: {fault}, which costs {cost:.0%}")
    return counts


def share(counts: Counter[str], part: str, whole: str) -> str:
    return f"{counts[part]} of {counts[whole]}" + (f" ({counts[part] / counts[whole]:.1%})" if counts[whole] else "")


def show(title: str, counts: Counter[str]) -> None:
    caught = (f"{kind} {share(counts, f'{kind} caught', kind)}" for kind in ("costly", "surely costly", "all"))
    print(f"{title:<24} refused {share(counts, 'refused', 'sound')}; caught: {', '.join(caught)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--windows", type=int, nargs="+", default=list(MOST_REFUSED), choices=MOST_REFUSED)
    parser.add_argument("--streams", nargs="+")
    parser.add_argument("--verbose", action="store_true", help="name each file that is judged wrongly")
    options = parser.parse_args()
    every, missed = streams(reference_data()), False
    overall = Counter[str]()
    for window in options.windows:
        total = Counter[str]()
        for name in options.streams or every:
            show(f"{name}, window {window}", counts := replay(every[name], window, options.verbose))
            total += counts
        show(f"all, window {window}", total)
        missed |= total["refused"] > MOST_REFUSED[window] * total["sound"]
        overall += total
    show("all windows", overall)
    missed |= overall["costly caught"] < LEAST_CAUGHT * overall["costly"]
    print("A goal is missed." if missed else "All goals are met.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
