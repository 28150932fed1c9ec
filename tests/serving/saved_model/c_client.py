"""Asks a SavedModel through TensorFlow's C API, with the standard library alone: c_client.py LIBRARY

Reads a pickled (folder, requests), and writes the answers. A request is (feeds by tensor name, names to
fetch), and a tensor is (dtype, shape, content), whose content is its bytes, or a list of them for strings.
"""

import ctypes
import math
import pickle
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p

STRING, STRING_SIZE = 7, 24  # TF_STRING, and sizeof(TF_TString).
library = ctypes.CDLL(sys.argv[1])


class Pointer(c_void_p):
    """ctypes would turn a plain c_void_p into a number."""


class Port(ctypes.Structure):
    _fields_ = [("operation", Pointer), ("index", c_int)]


def call(name, *arguments, returns=Pointer):
    function = getattr(library, f"TF_{name}")
    function.restype = returns
    return function(*arguments)


def checked(name, *arguments):
    status = call("NewStatus")
    result = call(name, *arguments, status)
    if call("GetCode", status, returns=c_int):
        sys.exit(f"TF_{name}: {call('Message', status, returns=c_char_p).decode()}")
    return result


def array(kind, values):
    return (kind * len(values))(*values)


def string_cells(tensor, count):
    return [Pointer(call("TensorData", tensor).value + STRING_SIZE * at) for at in range(count)]


def to_c(dtype, shape, content):
    size = len(content) * (STRING_SIZE if dtype == STRING else 1)
    tensor = call("AllocateTensor", dtype, array(c_int64, shape), len(shape), c_size_t(size))
    if dtype != STRING:
        ctypes.memmove(call("TensorData", tensor), content, size)
        return tensor
    for cell, text in zip(string_cells(tensor, len(content)), content, strict=True):
        call("StringInit", cell)
        call("StringCopy", cell, text, c_size_t(len(text)))
    return tensor


def from_c(tensor):
    dtype = call("TensorType", tensor, returns=c_int)
    shape = [call("Dim", tensor, axis, returns=c_int64) for axis in range(call("NumDims", tensor, returns=c_int))]
    if dtype != STRING:
        size = call("TensorByteSize", tensor, returns=c_size_t)
        return dtype, shape, ctypes.string_at(call("TensorData", tensor), size)
    texts = [
        ctypes.string_at(call("StringGetDataPointer", cell), call("StringGetSize", cell, returns=c_size_t))
        for cell in string_cells(tensor, math.prod(shape))
    ]
    return dtype, shape, texts


def ports(graph, names):
    parts = (name.split(":") for name in names)
    return array(Port, [Port(call("GraphOperationByName", graph, name.encode()), int(at)) for name, at in parts])


def ask(session, graph, feeds, fetches):
    results, tensors = (Pointer * len(fetches))(), array(Pointer, [to_c(*tensor) for tensor in feeds.values()])
    inputs, outputs = (ports(graph, feeds), tensors, len(feeds)), (ports(graph, fetches), results, len(fetches))
    checked("SessionRun", session, None, *inputs, *outputs, None, 0, None)
    return [from_c(result) for result in results]


def answers(folder, requests):
    graph, options, tags = call("NewGraph"), call("NewSessionOptions"), array(c_char_p, [b"serve"])
    session = checked("LoadSessionFromSavedModel", options, None, folder.encode(), tags, 1, graph, None)
    return [ask(session, graph, *request) for request in requests]


if __name__ == "__main__":
    pickle.dump(answers(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
