import numpy as np
import pytest

from tfx_linear.data import ids


@pytest.mark.parametrize("count", [0, 1, 99, 100, 5000])
def test_ids_that_do_not_fit_in_memory_make_the_file_that_numpy_would(tmp_path, monkeypatch, count):
    monkeypatch.setattr(ids, "HELD", 100)
    values = np.random.default_rng(0).integers(0, 2**64, count, np.uint64)
    values = np.concatenate([values, values[::3], np.uint64([0, 2**64 - 1])[:count]])
    written = ids.Ids.write(np.array_split(values, 70), tmp_path / "ours.npy")
    np.save(tmp_path / "numpy.npy", np.unique(values))
    assert written.path.read_bytes() == (tmp_path / "numpy.npy").read_bytes()
    assert [one for block in written.blocks() for one in block] == list(np.unique(values))
    assert written.has(values).all() and not written.has(values ^ np.uint64(2)).any()
