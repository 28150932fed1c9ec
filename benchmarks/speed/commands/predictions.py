"""`predict`, from a CSV file to a Parquet file, with a model of the million rows."""

import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from pathlib import Path

from harness.processes import measure
from harness.project import Project
from harness.race import Race, Side, every_turn
from harness.work import Work

from speed.commands.runs import FIXED, L2, fast_script, table_file


@cache
def _trained(work: Work) -> Project:
    project = Project.of_table(table_file(work, "million"), work.path("predict-output"), FIXED)
    project.cold_run()
    return project


def _predictions(work: Work, file: Path, *options: str) -> Side:
    command = _trained(work).command("predict", file, f"--output={work.path('predictions.parquet')}", *options)
    yield from every_turn(partial(measure, *command))


def ten_rows(work: Work) -> Race:
    with table_file(work, "million").open() as lines:
        (file := work.path("ten.csv")).write_text("".join(islice(lines, 11)))
    peer = every_turn(partial(measure, sys.executable, "-c", "import tensorflow"))
    return Race(_predictions(work, file), peer, "importing TensorFlow", as_long=0.3)


def million_rows(work: Work) -> Race:
    file = table_file(work, "million")
    model = work.made("glum-model", lambda folder: fast_script("train", file, L2, folder / "model.pickle"))
    peer = every_turn(partial(fast_script, "predict", file, model / "model.pickle", work.path("glum.parquet")))
    return Race(_predictions(work, file), peer, "pandas with pyarrow and glum", 2)


def explain(work: Work) -> Race:
    file = table_file(work, "million")
    return Race(_predictions(work, file, "--explain=3"), _predictions(work, file), "plain predict", as_long=1.5)


ROWS: dict[str, Callable[[Work], Race]] = {"predict-ten": ten_rows, "predict-million": million_rows, "explain": explain}
