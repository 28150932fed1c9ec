"""`predict`, in this process."""

import pyarrow as pa

from tfx_linear.pipeline.commands.predict import FileScorer, RowsToScore, checked_predictions


def unchecked(stored, path, csv, **options):
    batches = FileScorer(stored, RowsToScore.of(path), csv).batches(**options)
    return pa.Table.from_batches(batch.answers for batch in batches).to_pandas()


def checked(stored, path, spec, **options):
    """The predictions, and the notices."""
    with checked_predictions(stored, RowsToScore.of(path), spec, **options) as (batches, notices):
        return pa.Table.from_batches(batches).to_pandas(), notices
