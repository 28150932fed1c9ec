"""Whether TensorFlow can load the CUDA wheels, after the imports that are given. It needs no GPU and no driver."""

import ctypes
import sys
from importlib import import_module
from pathlib import Path

import tensorflow as tf

# Not public: tsl::internal::DsoLoader::MaybeTryDlopenGPULibraries(), which must pass before a GPU is registered.
LOADER = "_ZN3tsl8internal9DsoLoader26MaybeTryDlopenGPULibrariesEv"
STATUS_OK = 1

for module in sys.argv[1:]:
    import_module(module)
status = (ctypes.c_uint64 * 8)()
ctypes.CDLL(str(Path(tf.sysconfig.get_lib(), "libtensorflow_framework.so.2")))[LOADER](status)

gpu = import_module("tfx_linear.models.distributed.gpu")
loaded = Path("/proc/self/maps").read_text()
missing = [name for name in gpu.CUDA_LIBRARIES if name not in loaded]
if status[0] != STATUS_OK:
    sys.exit(f"TensorFlow cannot load {', '.join(missing) or 'a library that CUDA_LIBRARIES lacks'}.")
if missing:
    sys.exit(f"TensorFlow does without {', '.join(missing)}, which CUDA_LIBRARIES lists.")
if reason := gpu.why_no_gpu():
    sys.exit(f"TensorFlow loads CUDA and finds no GPU: {reason}")
print(f"TensorFlow loads CUDA. GPUs found: {len(tf.config.list_physical_devices('GPU'))}.")
