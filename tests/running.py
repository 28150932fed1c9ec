"""Ways to run the product for a test: in this process, which is quick, or as a user would."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from forking import run_forked

from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.pipeline import create_pipeline
from tfx_linear.spec import load_spec
from tfx_linear.store import Output
from tfx_linear.store.cache import Cache
from tfx_linear.store.modes import private_folder

EXAMPLES = Path(__file__).parent.parent / "examples"
COMMAND = str(Path(sys.executable).with_name("tfx-linear"))


def run(spec, force=False, accept_data=False):
    """The latest record, after a plain LocalDagRunner has run the spec."""
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner

    LocalDagRunner().run(create_pipeline(spec, force, accept_data))
    return latest(spec)


def latest(spec):
    return next(Output.of(load_spec(spec)).history.newest_first())


def example(name, folder, *overrides):
    return load_spec(EXAMPLES / f"{name}.yaml", [f"output={folder / name}", *overrides])


def write_spec(folder, **sections):
    path = folder / "spec.yaml"
    path.write_text(json.dumps(sections, default=str))
    return path


def source_digests(data):
    with private_folder() as folder:
        return Snapshot(data, Cache(folder)).digests()


def live_path(spec):
    versions = Output.of(load_spec(spec)).versions
    return versions.path(versions.live())


def artifact(spec, component, output):
    """The latest run's."""
    folders = (Output.of(load_spec(spec)).artifacts / component / output).iterdir()
    return max(folders, key=lambda folder: int(folder.name))


def cached_files(spec):
    """What a run has left for later ones, with the time that each file was written. Checksums do not count."""
    output = Output.of(load_spec(spec))
    folders = set(output.work.iterdir()) - {output.artifacts, output.log(0).parent}
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file() and path.suffix != ".crc")
    return {path: path.stat().st_mtime_ns for path in paths}


def statistics_figures(source):
    """Of a FeatureStats.pb, or of the training rows of a spec's latest run."""
    import tensorflow_data_validation as tfdv

    if not isinstance(source, Path):
        source = artifact(source, "TableStatisticsGen", "statistics") / "Split-train/FeatureStats.pb"
    [dataset] = tfdv.load_stats_binary(str(source)).datasets
    found = {"rows": dataset.num_examples}
    for feature in dataset.features:
        numbers, name = feature.num_stats, feature.path.step[0]
        found |= {(name, key): getattr(numbers, key) for key in ("mean", "std_dev", "min", "max", "median")}
        found |= {(name, top.value): top.frequency for top in feature.string_stats.top_values}
        found[name, "missing"] = numbers.common_stats.num_missing
    return found


def coefficients(spec):
    return pd.read_parquet(live_path(spec) / "assets.extra/coefficients.parquet").set_index("term")


def cli(*arguments, **options):
    return run_forked([COMMAND, *arguments], **options)


def fresh_cli(*arguments, **options):
    """In a new interpreter, which imports all that it needs by itself."""
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    return result.returncode, json.loads(result.stdout)


def cli_table(*arguments):
    result = cli(*arguments)
    assert result.returncode == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def churn_day(day, rows=400):
    """A synthetic export, whose label depends on every feature."""
    random = np.random.default_rng(day)
    table = pd.DataFrame(
        {
            "tenure": random.integers(0, 72, rows),
            "Monthly Charges": random.uniform(20, 120, rows).round(2),
            "plan": random.choice(["Basic", "Plus", "Pro"], rows),
        }
    )
    score = 1 - table.tenure / 12 + table["Monthly Charges"] / 50 - 1.5 * (table.plan == "Pro")
    return table.assign(churn=np.where(random.random(rows) < 1 / (1 + np.exp(-score)), "Yes", "No"))


def trips(day, rows=1000, longer=1):
    """A synthetic export with a numeric label, which its columns explain with an R² of about 0.975."""
    random = np.random.default_rng(day)
    table = pd.DataFrame(
        {
            "distance": longer * random.uniform(20, 200, rows),
            "load": random.normal(1000, 250, rows),
            "celsius": random.normal(15, 8, rows),
            "slope": random.normal(0, 1, rows),
        }
    )
    fuel = 0.08 * table.distance + 0.008 * table.load - 0.15 * table.celsius + 1.5 * table.slope
    return table.assign(fuel=fuel + random.normal(0, 0.8, rows)).round(3)
