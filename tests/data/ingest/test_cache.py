import pytest


@pytest.mark.parametrize("keeps_size", [True, False])
def test_any_one_damaged_file_of_the_cache_is_made_again(desk, keeps_size):
    desk.write(desk.table(t=list(range(60))))

    def contents():
        desk.ingest(split={"time": "t"})
        return {path: path.read_bytes() for path in desk.cache.rglob("*") if path.is_file()}

    clean = contents()
    assert len(clean) >= 9
    for path, content in clean.items():
        damaged = bytearray(content)
        damaged[len(content) // 2] ^= 1
        path.write_bytes(damaged if keeps_size else b"")
        assert contents() == clean, path.name
    assert contents() == clean and desk.jobs == []
