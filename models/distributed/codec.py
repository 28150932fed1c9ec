"""Nested values with arrays, as bytes. Unlike a pickle, what comes from a file or a peer can run no code."""

import io
import json
from typing import Any

import numpy as np

from tfx_linear.models.results import Dispersion, Fit, FoldFit, Inference
from tfx_linear.models.rows import Weights

_RECORDS = {record.__name__: record for record in (Dispersion, Fit, FoldFit, Inference, Weights)}


def encode(value: Any) -> bytes:
    arrays: list[np.ndarray] = []

    def plain(item: Any) -> Any:
        if type(item).__name__ in _RECORDS:
            return {"$record": type(item).__name__, "fields": vars(item)}
        if isinstance(item, np.generic):
            return item.item()
        arrays.append(item)
        return {"$array": len(arrays) - 1}

    text = json.dumps(value, default=plain)
    stream = io.BytesIO()
    stream.write(f"{len(arrays)}\n{text}\n".encode())
    for array in arrays:
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def decode(data: bytes) -> Any:
    stream = io.BytesIO(data)
    count, text = int(stream.readline()), stream.readline()
    arrays = [np.load(stream, allow_pickle=False) for _ in range(count)]

    def rich(item: dict[str, Any]) -> Any:
        if "$record" in item:
            return _RECORDS[item["$record"]](**item["fields"])
        return arrays[item["$array"]] if "$array" in item else item

    return json.loads(text, object_hook=rich)
