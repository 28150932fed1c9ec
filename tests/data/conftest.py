import pytest


@pytest.fixture
def small_blocks(monkeypatch):
    """Chunks and blocks of a few bytes, so that a small file has every kind of boundary."""
    monkeypatch.setattr("tfx_linear.data.formats.streams.CHUNK_BYTES", 37)
    monkeypatch.setattr("tfx_linear.data.formats.records.WIDE_BLOCK_BYTES", 150)
    monkeypatch.setattr("tfx_linear.data.formats.delimited.COLUMN_BYTES", 13)
