import numpy as np
import psutil
import pytest
from models.cases import flat, random_case

from tfx_linear.models.design.block_store import cgroup_room, default_memory


@pytest.mark.parametrize("train", [{}, {"solver": "adam", "steps": 30, "batch_size": 9000}], ids=["auto", "adam"])
def test_streaming_gives_the_same_weights(train, tmp_path):
    case = random_case("logistic", rows=120_000, dense=25)
    in_memory = case.fit(train, chunk_rows=50_000, scratch=tmp_path / "unused")
    streamed = case.fit({**train, "memory": "1MB"}, chunk_rows=50_000, scratch=tmp_path / "used")
    assert np.array_equal(flat(streamed.weights), flat(in_memory.weights))
    assert [path.name for path in tmp_path.rglob("*")] == ["used"]


def version_1(folder, limit, used):
    stat = f"cache 500\nrss 1\ntotal_rss {used}\n"
    return {f"memory/{folder}/memory.limit_in_bytes": limit, f"memory/{folder}/memory.stat": stat}


def version_2(folder, limit, used):
    return {f"./{folder}/memory.max": limit, f"./{folder}/memory.stat": f"anon {used}\nfile 500\n"}


NO_LIMIT = 2**63 - 4096
# What /proc/self/cgroup says, the files under /sys/fs/cgroup, and the bytes that are left.
MACHINES = {
    "v2, its own limit": ("0::/a/b", version_2("a/b", 1000, 100) | version_2("a", "max", 300), 900),
    "v2, a parent's": ("0::/a/b", version_2("a/b", "max", 100) | version_2("a", 1000, 300), 700),
    "v2, a container's": ("0::/", version_2("", 1000, 100), 900),
    "v2, another group's": ("0::/a", version_2("a", "max", 100) | version_2("b", 1000, 0), None),
    "v2, used up": ("0::/a", version_2("a", 1000, 1001), 0),
    "v1, its own limit": ("5:cpu:/c\n4:memory:/a\n0::/", version_1("a", 1000, 100) | version_1("c", 10, 0), 900),
    "v1, a parent's": ("4:memory:/a/b", version_1("a/b", NO_LIMIT, 100) | version_1("a", 1000, 300), 700),
    "v1, a container's under the host's name": ("4:memory:/docker/1f", version_1("", 1000, 100), 900),
    "no groups": (None, {}, None),
}


@pytest.mark.parametrize(("groups", "files", "room"), MACHINES.values(), ids=MACHINES)
def test_free_memory_is_within_every_limit_above_the_process(groups, files, room, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}".rstrip() + "\n")
    assert min(cgroup_room(tmp_path), default=None) == room


def test_the_default_is_at_most_half_of_the_memory():
    assert 0 < default_memory("cpu") <= psutil.virtual_memory().total / 2


def test_tensorflow_still_lists_each_device_with_its_memory():
    """The default on GPUs rests on this name, which is not public."""
    from tensorflow.python.client.device_lib import list_local_devices

    assert any(found.device_type == "CPU" and found.memory_limit > 0 for found in list_local_devices())
