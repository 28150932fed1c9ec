"""`run`, from files to a pushed model and its report."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from harness.goals import Figure
from harness.processes import REPOSITORY, Failed, Measured, measure, module, peers_python
from harness.project import CURVES, Project
from harness.race import Race, Side, every_turn
from harness.work import Work
from inputs import public, tables

L2 = 1e-5
FIXED = f"model.l2={L2:f}"
SMALL_FILE_ROWS = 100
MOST_NEW_FILES = 20
TABLES: dict[str, tuple[int, Callable[[int], pd.DataFrame]]] = {
    "million": (1_000_000, tables.mixed),
    "ten-million": (10_000_000, tables.mixed),
    "wide": (20_000, partial(tables.wide, columns=2000)),
    "many-values": (1_000_000, tables.many_values),
    "bent": (1_000_000, lambda rows: tables.bent(tables.mixed(rows))),
    "bent-three-million": (3_000_000, lambda rows: tables.bent(tables.mixed(rows))),
    "bent-wide": (20_000, lambda rows: tables.bent(tables.wide(rows, 500))),
}
PENALTIES = "model.l2=[0.00001, 0.0001, 0.001, 0.01, 0.1]"
BUCKETS = f"features.buckets=[{', '.join(f'{{lat: {count}}}' for count in (4, 8, 16, 32, 64))}]"


def table_file(work: Work, name: str) -> Path:
    rows, make = TABLES[name]
    return work.made(name, lambda folder: tables.write_files(make(work.rows(rows)), folder)) / "0.csv"


def cold_runs(work: Work, name: str, *settings: str) -> Side:
    return every_turn(Project.of_table(table_file(work, name), work.path(f"{name}-output"), *settings).cold_run)


def fast_script(*arguments: object) -> Measured:
    return measure(*module("speed.peers.fast_script", *arguments, python=peers_python("glum")))


def against_script(work: Work, name: str, goal: float, gigabytes: float) -> Race:
    def accuracies(ours: Measured, peer: Measured) -> list[Figure | str]:
        return [f"accuracy {ours.answer['metrics']['accuracy']:.4f} and {peer.answer['accuracy']:.4f}"]

    peer = every_turn(partial(fast_script, "train", table_file(work, name), L2))
    return Race(cold_runs(work, name, FIXED), peer, "the fast script", goal, gigabytes=gigabytes, more=accuracies)


def l2_auto(work: Work) -> Race:
    return Race(cold_runs(work, "million"), cold_runs(work, "million", FIXED), "a fixed l2", as_long=1.15)


def against_million(work: Work, name: str, *settings: str, goal: float, gigabytes: float | None = None) -> Race:
    sides = cold_runs(work, name, *settings), cold_runs(work, "million", FIXED)
    return Race(*sides, "a million rows", as_long=goal, gigabytes=gigabytes)


def curves(work: Work, name: str) -> Race:
    return Race(cold_runs(work, name, *CURVES), cold_runs(work, name), "straight lines", as_long=3, gigabytes=3)


def curves_on_more_rows(work: Work) -> Race:
    sides = cold_runs(work, "bent-three-million", *CURVES), cold_runs(work, "bent", *CURVES)
    return Race(*sides, "a million rows", as_long=3.3)


def unchanged(work: Work) -> Race:
    project = Project(REPOSITORY / "examples/iris.yaml", work.path("iris-output"))

    def again() -> Side:
        project.cold_run()
        yield from every_turn(project.run)

    return Race(again(), every_turn(project.cold_run), "the first run of iris", as_long=0.1)


def one_more_file(work: Work) -> Race:
    many, few = work.rows(1000), work.rows(100)
    files = many + MOST_NEW_FILES
    source = work.made("small-files", lambda to: tables.write_files(tables.mixed(files * SMALL_FILE_ROWS), to, files))
    sides = _arrivals(work, source, many), _arrivals(work, source, few)
    return Race(*sides, f"beside {few} files", as_long=1.3, more=_statuses)


def new_day(work: Work) -> Race:
    source = work.made("days", lambda folder: tables.write_files(tables.mixed(work.rows(1_000_000)), folder, 30))
    cold = Project.of_table(source, work.path("days-output"), FIXED)
    ours = every_turn(lambda: next(_arrivals(work, source, 29)))
    return Race(ours, every_turn(cold.cold_run), "a cold run of 30 files", as_long=0.6, more=_statuses)


def mnist_kernel(work: Work) -> Race:
    """The fits' own seconds, in whole runs of the example. The second side is told the `l2` that the first chose."""
    project, chosen = Project(REPOSITORY / "examples/mnist_kernel.yaml", work.path("kernel-output")), list[str]()
    if work.scale != 1:
        project = project.with_settings(f"features.kernel.size={work.rows(4000)}")

    def fit(*settings: str) -> Measured:
        run = project.with_settings(*settings).cold_run()
        chosen[:] = [f"model.l2={run.answer['fit']['l2']:.15f}"]
        return replace(run, seconds=run.answer["fit"]["seconds"], answer=run.answer | {"whole": run.seconds})

    def more(auto: Measured, _: Measured) -> list[Figure | str]:
        accuracy = Figure(auto.answer["metrics"]["accuracy"], "accuracy", least=0.98, digits=4)
        return [accuracy, f"l2 {auto.answer['fit']['l2']:.2g}", Figure(auto.answer["whole"], "s for the whole run")]

    return Race(every_turn(fit), every_turn(lambda: fit(*chosen)), "a single fit", as_long=3, more=more)


def compare(work: Work, varied: str, *settings: str) -> Race:
    """Five variants by five folds, on King County."""
    project = Project(public.project(work, "king_county"), work.path("compare-output"), settings)
    ours = every_turn(lambda: measure(*project.emptied().command("compare", f"--vary={varied}")))
    return Race(ours, every_turn(project.cold_run), "a run", as_long=4)


def _arrivals(work: Work, source: Path, known: int) -> Side:
    """After a run on the first files of the source, each turn adds the next one."""
    shutil.rmtree(inbox := work.path(f"{source.name}-{known}"), ignore_errors=True)
    inbox.mkdir()
    project = Project.of_table(inbox, work.path(f"{inbox.name}-output"), FIXED).emptied()
    for count, file in enumerate(sorted(source.iterdir(), key=lambda path: int(path.stem)), 1):
        shutil.copy(file, inbox)
        if count == known:
            project.run()
        elif count > known:
            yield project.run()
    raise Failed("there are more repeats than new files")


def _statuses(ours: Measured, peer: Measured) -> list[Figure | str]:
    return [f"{ours.answer['status']} and {peer.answer['status']}"]


ROWS: dict[str, Callable[[Work], Race]] = {
    "million": lambda work: against_script(work, "million", 1, gigabytes=1.5),
    "ten-million": lambda work: against_script(work, "ten-million", 1.5, gigabytes=3),
    "l2-auto": l2_auto,
    "one-more-file": one_more_file,
    "mnist-kernel": mnist_kernel,
    "unchanged": unchanged,
    "new-day": new_day,
    "streamed": lambda work: against_million(work, "ten-million", FIXED, "train.memory=1GB", goal=11, gigabytes=4),
    "wide": lambda work: against_million(work, "wide", "model.l2=0.001", goal=2),
    "many-values": lambda work: against_million(work, "many-values", FIXED, goal=2),
    "curves": lambda work: curves(work, "million"),
    "curves-bent": lambda work: curves(work, "bent"),
    "curves-wide": lambda work: curves(work, "bent-wide"),
    "curves-three-million": curves_on_more_rows,
    "compare-l2": lambda work: compare(work, PENALTIES),
    "compare-buckets": lambda work: compare(work, BUCKETS),
    "compare-curves": lambda work: compare(work, PENALTIES, *CURVES),
    "compare-pairs": lambda work: compare(work, "features.pairs=[0, 2, 5, 10, auto]", *CURVES),
}
