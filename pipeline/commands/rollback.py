"""`rollback`: an earlier model, served again under a new highest version."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tfx_linear.serving.card import require_version
from tfx_linear.spec import InputError, Spec
from tfx_linear.store import Output, Record
from tfx_linear.store.modes import writing_for
from tfx_linear.store.readers import readers_of
from tfx_linear.store.versions import PushPath


def roll_back(spec: Spec, version: int | None) -> tuple[int, int]:
    """The version that was copied, and its new number."""
    output = Output.of(spec)
    if output.versions.live() is None:
        raise InputError(f"No model has been pushed to {output.push_path} yet.")
    with output.hold(), TemporaryDirectory(prefix="tfx-linear-") as scratch:
        version = _choose(output.versions, version)
        from tfx_linear.serving.saved_model.scorer import Scorer

        path = output.versions.on_disk(version, Path(scratch))
        try:
            Scorer(path).answer_sample_row()
        except InputError as error:
            raise output.versions.fault(error, version, path) from error
        output.settle_history()
        number, card = output.next_run(), output.versions.card(version)
        published = output.versions.publish(
            path, lambda staged, _: Scorer(staged).answer_sample_row(), above=output.highest_version()
        )
        record = Record(
            run=number,
            status="rolled_back",
            version=published,
            reasons=[f"Version {version} is served again."],
            metrics=card.get("metrics", {}),
        )
        # Its metrics are those of a run, whose sources may be gone.
        sources = [output.history.path(card.get("run") or number)]
        with writing_for(readers_of(sources, output.folder), output.folder):
            output.history.write(record)
    return version, published


def _choose(versions: PushPath, wanted: int | None) -> int:
    known, live = versions.all(), versions.live()
    assert live is not None
    if wanted is None:
        # Counted from where the live model was first pushed, so that a second rollback goes further back.
        first = versions.card(live).get("version") or live
        wanted = max((version for version in known if version < first), default=None)
        if wanted is None:
            raise InputError(f"There is no model from before the one that version {live} serves.")
    if wanted == live:
        raise InputError(f"Version {wanted} is already live.")
    require_version(known, wanted)
    return wanted
