"""The command line: arguments in, one outcome out. Each command imports what it needs, so that errors come at once."""

import io
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from tfx_linear.pipeline.arguments import take_arguments
from tfx_linear.pipeline.commands.run import Outcome, run_pipeline
from tfx_linear.pipeline.console import Console, importing_quickly, printable
from tfx_linear.pipeline.heap import use_one_heap
from tfx_linear.spec import InputError, Spec, load_document
from tfx_linear.spec.document import Document
from tfx_linear.spec.errors import as_user_error, without_secrets
from tfx_linear.store.modes import writing_for
from tfx_linear.store.readers import readers_of

if TYPE_CHECKING:
    from tfx_linear.serving.card import StoredModel

app = typer.Typer(
    help="Linear models on TFX, from one YAML file to a checked SavedModel.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"terminal_width": 110},  # Else the list of commands cuts their summaries short.
)

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML file.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in model.l2=0.1. Repeatable.")
]
Version = Annotated[int | None, typer.Option(metavar="N", help="A pushed version. Default: the live one.")]
RunNumber = Annotated[int | None, typer.Option("--run", metavar="N", help="The model of this run, pushed or not.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, on failure too.")]


class Orchestrator(StrEnum):
    LOCAL = "local"
    BEAM = "beam"


@dataclass
class Command:
    as_json: bool = False
    console: Console = field(default_factory=Console)
    document: Document | None = None

    def load(self, path: Path, settings: list[str] | None, trains: bool = False) -> Spec:
        spec, self.document = load_document(path, settings or ())
        if not trains or spec.train.device == "cpu":
            from tfx_linear.models.distributed.gpu import hide_gpus

            hide_gpus()
        return spec

    def show(self, summary: dict[str, Any], text: str) -> None:
        self.console.out.write(f"{json.dumps(summary) if self.as_json else printable(text)}\n".encode())

    def finish(self, outcome: Outcome) -> NoReturn:
        reasons = [self.document.locate(reason) if self.document else reason for reason in outcome.reasons]
        label = {"rejected": "rejected", "invalid_data": "refused", "pushed": "note", "passed": "note"}
        for reason in reasons:
            self.console.line(f"{label[outcome.status]:<10} {reason}" if outcome.status in label else reason)
        if outcome.status == "passed":
            self.console.line("passed     without --no-push, the model would have been pushed")
        if outcome.facts.get("report"):
            self.console.line(f"report     {outcome.facts['report']}")
        if self.as_json:
            self.show({"status": outcome.status, "reasons": reasons, **outcome.facts}, "")
        self.exit(outcome.exit_code)

    def exit(self, code: int) -> NoReturn:
        for stream in (self.console.out, self.console.err, sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        _remove_generated_code()
        os._exit(code)  # Taking TensorFlow and Beam apart in good order costs seconds, and saves nothing.


def _remove_generated_code() -> None:
    """At each export AutoGraph writes a module to the temporary folder, for an exit handler that will not run."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__autograph_generated_file"):
            compiled = Path(module.__cached__)
            with suppress(OSError):
                os.remove(str(module.__file__))
                compiled.unlink()
                compiled.parent.rmdir()


@contextmanager
def command(as_json: bool = False) -> Iterator[Command]:
    # Idle BLAS threads spin for 2**28 cycles by default, on the cores that our own threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    use_one_heap()
    current = Command(as_json)
    try:
        yield current
    except BrokenPipeError:  # As in `predict ... | head`.
        current.exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        current.exit(128 + signal.SIGINT)
    except Exception as error:
        current.finish(Outcome.of_error(as_user_error(error)))
    current.exit(0)


def _show_release(is_asked: bool) -> None:
    if is_asked:
        print(f"tfx-linear {metadata.version('tfx-linear')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[bool, typer.Option("--version", callback=_show_release, help="Print the release and exit.")] = False,
) -> None:
    pass


@app.command()
def run(
    spec: SpecPath,
    settings: Settings = None,
    as_json: AsJson = False,
    orchestrator: Annotated[Orchestrator, typer.Option(help="LocalDagRunner or BeamDagRunner.")] = Orchestrator.LOCAL,
    force: Annotated[bool, typer.Option("--force", help="Push a model that the gate would reject.")] = False,
    accept_data: Annotated[bool, typer.Option("--accept-data", help="Take changed data as the new normal.")] = False,
    no_push: Annotated[bool, typer.Option("--no-push", help="Give the verdict and report, and serve nothing.")] = False,
) -> None:
    """Ingest, validate, transform, train, evaluate and push."""
    with command(as_json) as this:
        loaded = this.load(spec, settings, trains=True)
        this.finish(run_pipeline(loaded, orchestrator, force, accept_data, this.console, this.finish, no_push))


@app.command()
def compare(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="One YAML file or more.")],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=[A,B]", help="Try each of these values of a key. Repeatable.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="K", help="How many folds, or periods under data.split.time.")] = 5,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="To rank by. Default: a shared loss.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate variants on the same training rows, and push nothing."""
    with command(as_json) as this:
        from tfx_linear.pipeline.experiments.variants import parse_varied, variants_of

        varied = parse_varied(vary or ())
        variants = variants_of(specs, varied, settings or ())
        this.console.divert_libraries(Path(os.devnull))
        with importing_quickly():
            from tfx_linear.pipeline.commands.compare import compare_variants, describe_experiment
        with this.console.showing_progress():
            experiment = compare_variants(variants, varied, folds, metric)
        for notice in experiment.notices:
            this.console.line(f"note       {notice}")
        this.show(experiment.model_dump(mode="json"), describe_experiment(experiment))
        this.console.out.flush()
        if experiment.report:
            this.console.line(f"report     {experiment.report}")


@app.command()
def check(spec: SpecPath, settings: Settings = None, as_json: AsJson = False) -> None:
    """Validate the spec, read the data, and show how each column was understood."""
    with command(as_json) as this:
        loaded = this.load(spec, settings)
        from tfx_linear.pipeline.commands.check import check_data, describe
        from tfx_linear.serving.card import live_model

        live = live_model(loaded)
        summary = check_data(loaded, live.encoding.layout if live else None)
        this.show(summary, describe(summary))
        for notice in summary["notices"] if as_json else ():
            this.console.line(f"note       {notice}")


@app.command()
def init(
    source: Annotated[str, typer.Argument(metavar="DATASET|FILE|URL", help="iris, mnist, penguins, or your data.")],
    label: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="The rows of a database's URL.")] = None,
) -> None:
    """Write a short spec that runs, as <name>.yaml here."""
    with command() as this:
        from tfx_linear.pipeline.commands.init import write_spec

        path = write_spec(source, label, Path.cwd(), query, lambda note: this.console.line(f"note       {note}"))
        this.console.line(f"wrote      {path}")


@app.command()
def predict(
    spec: SpecPath,
    file: Annotated[str, typer.Argument(help="The rows to score: a file, folder, glob or URL. They need no label.")],
    settings: Settings = None,
    explain: Annotated[int, typer.Option(min=0, max=1000, metavar="K", help="Add the K largest contributions.")] = 0,
    reasons: Annotated[
        int, typer.Option(min=0, max=1000, metavar="K", help="Add the K columns that raise the score most.")
    ] = 0,
    version: Version = None,
    run: RunNumber = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column. Repeatable.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write a .csv or .parquet file.")
    ] = None,
    accept_data: Annotated[bool, typer.Option("--accept-data", help="Score rows unlike the training data.")] = False,
) -> None:
    """Score a file with the live model, as CSV on standard output."""
    with command() as this:
        loaded = this.load(spec, settings)
        with importing_quickly():
            live = _chosen_model(loaded, version, run)
            from tfx_linear.pipeline import tables
            from tfx_linear.pipeline.commands.predict import checked_predictions, destination, rows_to_score

        this.console.divert_libraries(Path(os.devnull))
        with rows_to_score(file) as rows:
            target = destination(output, loaded, [spec, rows.place]) if output else None
            with checked_predictions(live, rows, loaded, keep or (), explain, reasons, accept_data) as (batches, notes):
                for note in notes:
                    this.console.line(f"note       {note}")
                if target:
                    with writing_for(readers_of(rows.origins, target.parent), target.parent):
                        tables.write_file(batches, target)
                else:
                    tables.write_csv(batches, this.console.out)


@app.command()
def coefficients(spec: SpecPath, settings: Settings = None, version: Version = None, run: RunNumber = None) -> None:
    """Print the live model as CSV, in the file's own units."""
    with command() as this:
        live = _chosen_model(this.load(spec, settings), version, run)
        from tfx_linear.pipeline.tables import write_csv

        for note in live.card.notes:
            this.console.line(f"note       {note}")
        write_csv(live.coefficients().to_batches(65_536), this.console.out)


@app.command()
def effects(spec: SpecPath, settings: Settings = None, version: Version = None, run: RunNumber = None) -> None:
    """Print each column's and each pair's whole effect as CSV, measured from the average row."""
    with command() as this:
        live = _chosen_model(this.load(spec, settings), version, run)
        from tfx_linear.pipeline.tables import write_csv
        from tfx_linear.serving.effects.table import effect_table, left_out
        from tfx_linear.serving.influence import Influence

        for note in left_out(live.encoding):
            this.console.line(f"note       {note}")
        write_csv(effect_table(Influence.of(live), live.card.classes), this.console.out)


@app.command()
def export(
    spec: SpecPath,
    dialect: Annotated[str, typer.Option("--sql", metavar="DIALECT", help="Such as duckdb, sqlite or postgres.")],
    table: Annotated[str, typer.Option(metavar="NAME", help="The table with the rows to score.")] = "data",
    settings: Settings = None,
    version: Version = None,
    run: RunNumber = None,
) -> None:
    """Print the live model as one SELECT."""
    with command() as this:
        live = _chosen_model(this.load(spec, settings), version, run)
        from tfx_linear.pipeline.commands.export import sql_of

        # Not through `show`, which would escape a tab or a no-break space within a name.
        this.console.out.write(f"{sql_of(live, dialect, table).rstrip()}\n".encode())


@app.command()
def history(spec: SpecPath, settings: Settings = None, as_json: AsJson = False) -> None:
    """List past runs with their verdicts and settings, and the live model's age."""
    with command(as_json) as this:
        from tfx_linear.pipeline.commands.history import describe_history, read_history

        runs = read_history(this.load(spec, settings))
        this.show(runs, describe_history(runs))


@app.command()
def rollback(
    spec: SpecPath,
    version: Annotated[int | None, typer.Argument(help="Default: the model before the live one.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Serve an earlier model again, under a new highest version."""
    with command(as_json) as this:
        from tfx_linear.pipeline.commands.rollback import roll_back

        loaded = this.load(spec, settings)
        this.console.divert_libraries(Path(os.devnull))
        earlier, published = roll_back(loaded, version)
        summary = {"status": "rolled_back", "reasons": [], "version": published, "from_version": earlier}
        this.show(summary, f"Version {published} now serves the model of version {earlier}.")


@app.command()
def worker(
    spec: SpecPath,
    index: Annotated[int, typer.Argument(min=1, help="The place in train.cluster. `run` is worker 0.")],
    settings: Settings = None,
) -> None:
    """Be one worker of train.cluster, for one run."""
    with command() as this:
        from tfx_linear.pipeline.commands.worker import work

        work(this.load(spec, settings, trains=True), index, this.console)


def _chosen_model(spec: Spec, version: int | None, run: int | None) -> "StoredModel":
    from tfx_linear.serving.card import model_of_run, pushed_model

    if run is None:
        return pushed_model(spec, version)
    if version is not None:
        raise InputError("--version and --run each name a model. Keep one of them.")
    return model_of_run(spec, run)


def main() -> None:
    try:
        sys.exit(app(take_arguments(), prog_name="tfx-linear", standalone_mode=False))
    except typer.TyperException as error:  # It may quote an argument.
        error.show(words := io.StringIO())  # type: ignore[attr-defined]
        print(without_secrets(words.getvalue()), end="", file=sys.stderr)
        sys.exit(InputError.exit_code)
