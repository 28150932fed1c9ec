"""Times rows, each beside its peer, in turns. It prints a line per row, and exits 1 if one fails or misses a goal.

Run it on an idle machine. The groups `commands` and `fits` are the main rows, and `all` is every row.
"""

import argparse
import sys
from pathlib import Path

from harness.processes import Failed, Measured
from harness.work import Work
from inputs.public import Skipped

from speed.commands import predictions, runs
from speed.fits import races

ROWS = runs.ROWS | predictions.ROWS | races.ROWS
GROUPS = {
    "commands": ["million", "ten-million", "l2-auto", "one-more-file", *predictions.ROWS, "mnist-kernel"],
    "fits": races.MAIN_ROWS,
    "all": list(ROWS),
}


def show_turn(turn: Measured) -> None:
    """With the steps of a run, or the whole answer of a fit."""
    steps = turn.answer.get("seconds")
    details = {name: round(value, 2) for name, value in steps.items()} if isinstance(steps, dict) else turn.answer
    print(f"  {turn.seconds:.2f} s {details or ''}", file=sys.stderr)


def report(name: str, options: argparse.Namespace) -> tuple[str, bool]:
    try:
        race = ROWS[name](Work(options.work, options.scale))
        if options.prepare:
            return "its inputs are ready", True
        return race.run(options.repeats, show_turn if options.verbose else id)
    except Skipped as reason:
        return str(reason), True
    except Failed as reason:
        return f"FAILED: {reason}", False


def main() -> int:
    parser = argparse.ArgumentParser("benchmarks speed", description=__doc__)
    parser.add_argument("rows", nargs="+", choices=[*GROUPS, *ROWS], metavar="ROW", help="%(choices)s")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 21), metavar="N", help="default: 3")
    parser.add_argument("--work", type=Path, default=Work.folder, help="keeps inputs, and each peer's best solver")
    parser.add_argument("--scale", type=float, default=1, help="of the rows; the goals are for 1")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    parser.add_argument("--verbose", action="store_true", help="show each turn")
    options, verdicts = parser.parse_args(), []
    for name in (row for chosen in options.rows for row in GROUPS.get(chosen, [chosen])):
        line, is_met = report(name, options)
        print(f"{name:<16} {line}", flush=True)
        verdicts.append(is_met)
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
