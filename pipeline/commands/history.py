"""`history`: past runs with their verdicts and settings."""

from datetime import UTC, datetime
from typing import Any

from tfx_linear.checks.metrics.catalog import headline_metrics
from tfx_linear.data.names import counted
from tfx_linear.spec import Spec
from tfx_linear.spec.settings import as_assignments
from tfx_linear.store import Output
from tfx_linear.store.history import changes


def read_history(spec: Spec) -> dict[str, Any]:
    output = Output.of(spec)
    output.check_ownership()
    runs, before = [], None
    for record in reversed(list(output.records())):
        model = output.model(record)
        more = {"changes": changes(record, before), "model": str(model) if model else None}
        runs.append(record.model_dump(mode="json", exclude={"fingerprint", "jumps"}) | more)
        before = record if record.settings else before
    version = output.versions.live()
    if version is None:
        return {"live": None, "runs": runs}
    created = output.versions.card(version).get("created")
    age = (datetime.now(UTC) - datetime.fromisoformat(created)).total_seconds() if created else None
    live = {"version": version, "model": str(output.versions.path(version)), "created": created, "age_seconds": age}
    return {"live": live, "runs": runs}


def describe_history(history: dict[str, Any]) -> str:
    lines = [line for run in history["runs"] for line in _describe_run(run)] or ["No runs yet."]
    live = history["live"]
    if not live:
        return "\n".join([*lines, "No model is live."])
    age = f", trained {_span(live['age_seconds'])} ago" if live["created"] else ""
    return "\n".join([*lines, f"Version {live['version']} is live{age}."])


def _describe_run(run: dict[str, Any]) -> list[str]:
    started = datetime.fromisoformat(run["started"]).astimezone()
    verdict = run["status"].replace("_", " ") + (f" {run['version']}" if run["version"] else "")
    files = run["files"]
    facts = [
        *([files[0] if len(files) == 1 else f"{len(files)} files to {files[-1]}"] if files else []),
        *([f"{sum(run['rows'].values()):,} rows"] if run["rows"] else []),
        *(f"{name} {run['metrics'][name]:.4g}" for name in headline_metrics(run["metrics"])),
        *(["--force"] if run["forced"] else []),
        *(["--no-push"] if run["no_push"] else []),
        *(["--accept-data"] if run["accept_data"] or run["accepted"] else []),
    ]
    head = f"{run['run']:>4}  {started:%Y-%m-%d %H:%M}  {verdict:<14} {', '.join(facts)}"
    head += f"; {as_assignments(run['settings'])}" if run["settings"] else ""
    details = [*(f"changed {change}" for change in run["changes"]), *run["reasons"], *run["warnings"]]
    return [head.rstrip(), *(f"      {line}" for line in details)]


def _span(seconds: float) -> str:
    size, unit = next(pair for pair in ((86400, "day"), (3600, "hour"), (0, "minute")) if seconds >= 2 * pair[0])
    return counted(int(seconds // (size or 60)), unit)
