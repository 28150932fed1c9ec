"""Letting TensorFlow find NVIDIA GPUs, keeping a process off them, and telling why none is found.

TensorFlow lists its devices once per process, at its first op. So it is imported late here, and only where needed.
"""

import ctypes
import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

DRIVER_FILE = Path("/proc/driver/nvidia/version")
DRIVER_LIBRARY = "libcuda.so.1"
DRIVER_LIBRARIES = (DRIVER_LIBRARY, "libnvidia-ml.so.1")  # Without the second, TensorFlow gives up and logs nothing.
VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"
CUSOLVER = "libcusolver.so.11"
# TensorFlow registers no GPU unless all of these load. `scripts/check-install --gpu` holds the list to its own check.
CUDA_LIBRARIES = (
    "libcudart.so.12",
    "libcublas.so.12",
    "libcublasLt.so.12",
    "libcufft.so.11",
    CUSOLVER,
    "libcusparse.so.12",
    "libcudnn.so.9",
)


def prepare_gpus() -> None:
    """Call this before TensorFlow's first op. It does not touch a card."""
    # Else the first process reserves nearly all of a card. As a variable, it needs no listing and reaches children.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # TensorFlow's search path has every CUDA wheel but this one. It does find a library that is already loaded.
    if not _are_hidden():
        _loads_from_wheel(CUSOLVER)


def hide_gpus() -> None:
    """For a process of our own: neither it nor its children will open a card."""
    os.environ[VISIBLE_DEVICES] = "-1"


def pass_over_gpus() -> None:
    """For a process that may be the user's, whose environment is left alone. After its first op, this does nothing."""
    import tensorflow as tf

    with suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")


def has_driver() -> bool:
    """WSL has the library without the file, and a container may have the file without the library."""
    return DRIVER_FILE.exists() or _loads(DRIVER_LIBRARY)


def why_no_gpu() -> str | None:
    """None where TensorFlow has a GPU, or the machine has no NVIDIA driver."""
    import tensorflow as tf

    if tf.config.get_visible_devices("GPU") or not has_driver():
        return None
    if tf.config.list_physical_devices("GPU"):
        return "an earlier `device: cpu` or tf.config.set_visible_devices hid the GPUs from this process."
    if _are_hidden():
        return f'{VISIBLE_DEVICES} is "{os.environ[VISIBLE_DEVICES]}".'
    if missing := [name for name in DRIVER_LIBRARIES if not _loads(name)]:
        return f"the driver's {missing[0]} does not load. Run ldconfig, or give the container the whole driver."
    if fault := _driver_fault():
        return f"the driver answers {fault}. Try nvidia-smi, and check {VISIBLE_DEVICES}."
    if missing := [name for name in CUDA_LIBRARIES if not (_loads_from_wheel(name) or _loads(name))]:
        return f"it cannot load {', '.join(missing)}. Install tfx-linear with its gpu extra."
    return "it ran an op before tfx_linear.components was imported, or cannot use this card. Its log says more."


def _are_hidden() -> bool:
    return os.environ.get(VISIBLE_DEVICES) in ("", "-1")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _loads_from_wheel(library: str) -> bool:
    wheels = find_spec("nvidia")
    folders = (wheels and wheels.submodule_search_locations) or []
    return any(_loads(str(path)) for folder in folders for path in Path(folder).glob(f"*/lib/{library}"))


def _driver_fault() -> str | None:
    driver, name = ctypes.CDLL(DRIVER_LIBRARY), ctypes.c_char_p()
    if not (code := driver.cuInit(0)):
        return None
    driver.cuGetErrorName(code, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {code}"
