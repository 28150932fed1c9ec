"""Small arrays as PNG pictures inside the page."""

import base64
import math
import struct
import zlib

import numpy as np

LONGEST_SIDE = 96


def tinted(colour: str, strength: np.ndarray | float) -> np.ndarray:
    """RGB, from white at a strength of 0 to the colour at 1."""
    full = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)
    return 255 - np.multiply.outer(strength, 255.0 - full)


def diverging(values: np.ndarray, low: str, high: str) -> np.ndarray:
    """RGB, from one colour at -1 through white to the other at 1."""
    values = np.clip(values, -1, 1)
    return np.where(values[..., None] > 0, tinted(high, values), tinted(low, -values))


def data_uri(rgb: np.ndarray) -> str:
    """`rgb` is [height, width, 3], from 0 to 255. A large picture is thinned."""
    stride = math.ceil(max(rgb.shape[:2]) / LONGEST_SIDE)
    pixels = np.clip(rgb[::stride, ::stride], 0, 255).round().astype(np.uint8)
    height, width, _ = pixels.shape
    lines = np.insert(pixels.reshape(height, -1), 0, 0, axis=1)  # Each line starts with its filter: none.
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT": zlib.compress(lines.tobytes()),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
