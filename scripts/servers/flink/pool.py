"""Starts a Python worker whenever the TaskManager asks for one: pool.py PORT

Each worker of Beam's own pool imports all libraries anew, for each job. These are forked from a process that has them.
"""

import multiprocessing
import signal
import sys

from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.worker.sdk_worker import SdkHarness
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

# Not tfx-linear, so that a worker has its code as it is now.
LIBRARIES = ["apache_beam", "pandas", "pyarrow.csv", "pyarrow.parquet", "pydantic.main", "scipy.stats", "tensorflow"]


def work(control: str, name: str) -> None:
    SdkHarness(control, worker_id=name).run()


class Pool(BeamFnExternalWorkerPoolServicer):
    workers: dict[str, multiprocessing.Process] = {}

    def StartWorker(self, request: beam_fn_api_pb2.StartWorkerRequest, _: object) -> object:
        worker = multiprocessing.Process(target=work, args=(request.control_endpoint.url, request.worker_id))
        self.workers[request.worker_id] = worker
        worker.start()
        return beam_fn_api_pb2.StartWorkerResponse()

    def StopWorker(self, request: beam_fn_api_pb2.StopWorkerRequest, _: object) -> object:
        if worker := self.workers.pop(request.worker_id, None):
            worker.kill()
        return beam_fn_api_pb2.StopWorkerResponse()


if __name__ == "__main__":
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload([*LIBRARIES, BeamFnExternalWorkerPoolServicer.__module__])
    (first := multiprocessing.Process()).start()  # Returns once the libraries are loaded.
    first.join()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _, server = Pool.start(port=int(sys.argv[1]), host="127.0.0.1")
    try:
        server.wait_for_termination()
    finally:
        for left in multiprocessing.active_children():
            left.kill()
