"""The commands that serve the model and ask it about a typical row."""

import json
import re
import shlex
from pathlib import Path

from tfx_linear.features.terms.slot import Slot
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import PageSection, ShellCommand
from tfx_linear.store.remote import AnyPath, located

LOOPBACK = "127.0.0.1"
PORT = 8501
LONGEST_VALUE = 200
LONGEST_ARGUMENT = 100_000  # Linux refuses an argument of 128 KiB.


def section(facts: Facts) -> PageSection:
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", facts.spec.name).strip("_")[:60] or "model"
    reach = "It serves the highest version in the push path, to this machine only, because it asks for no password."
    push_path = located(facts.spec.push_path)
    if not isinstance(push_path, Path):
        reach += " Give it keys of its own with --env, and an image that reads this kind of store."
    note = "Numbers and dates are training means, and a category has its commonest value."
    note += " Put your own words in place of the sample text." * bool(facts.model.encoding.texts)
    note += " For a missing number, send -1e308." * bool(facts.model.encoding.numbers)
    if facts.model.encoding.pixels:
        note = "The image is the mean of the training images, with pixels from 0 to 255."
    commands = [
        ShellCommand("Start TensorFlow Serving", reach, _server(name, push_path)),
        ShellCommand("Ask for a prediction", note, _curl(name, _typical_row(facts))),
    ]
    lead = "" if facts.version else "This model was not pushed. The request is the one it would take."
    return PageSection("Serving", commands, lead)


def _server(name: str, push_path: AnyPath) -> str:
    """In a container, because the server itself listens on every address and has no flag against that."""
    mounts, base = [], str(push_path)
    if isinstance(push_path, Path):
        source = f"source={push_path}".replace('"', '""')  # Docker reads the mount as a line of CSV.
        mounts, base = ["--mount " + shlex.quote(f'type=bind,"{source}",target=/models,readonly')], "/models"
    return " \\\n  ".join(
        [
            f"docker run --rm --publish {LOOPBACK}:{PORT}:{PORT}",
            *mounts,
            "--entrypoint tensorflow_model_server tensorflow/serving",
            f"--port=0 --grpc_socket_path=/tmp/grpc.sock --rest_api_port={PORT}",
            f"--model_name={name} --model_base_path={shlex.quote(base)}",
        ]
    )


def _typical_row(facts: Facts) -> dict[str, object]:
    encoding = facts.model.encoding
    means = {number.column: number.mean for number in encoding.numbers if number.quantiles}
    levels = {factor.column: wording.commonest_level(factor) for factor in encoding.categories}
    timed = {
        one.column for term in encoding.terms if isinstance(term, Slot) for one in term.factors if one.kind == "hour"
    }

    features = {column.name: column.type for column in encoding.layout.features}

    def value(column: str, kind: str) -> object:
        if kind == "number":
            return _rounded(means.get(column, 0))
        if features.get(column) != kind:  # An unused input, or a number that is sent as a string.
            return ""
        if kind == "date":
            return wording.date(means[column])[: None if column in timed else 10] if column in means else ""
        if kind == "category":
            return levels[column] if len(levels[column]) <= LONGEST_VALUE else ""
        if kind == "image":
            return (facts.influence.means[facts.influence.pixels] * 255).round().astype(int).tolist()
        return "sample text"

    return {item.name: value(item.column, item.type) for item in facts.model.card.inputs}


def _rounded(mean: float) -> float:
    """A large number keeps all its whole digits, because it may be a time."""
    return float(round(mean) if abs(mean) >= 1e4 else f"{mean:.4g}")


def _curl(name: str, row: dict[str, object]) -> str:
    fields = ",\n".join(f"    {_json(key)}: {_json(value)}" for key, value in row.items())
    body = shlex.quote(f'{{"instances": [{{\n{fields}\n  }}]}}')
    command = f"curl http://{LOOPBACK}:{PORT}/v1/models/{name}:predict"
    if len(body.encode()) > LONGEST_ARGUMENT:
        return f"printf %s {body} |\n  {command} -d @-"  # printf is built into the shell, and has no such limit.
    return f"{command} \\\n  -d {body}"


def _json(value: object) -> str:
    """Letters of any script stay legible. What cannot be seen is spelled out, so that the command is what it seems."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
