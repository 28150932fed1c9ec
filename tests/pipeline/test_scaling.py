"""The same result from several processes."""

import portpicker
import pytest
from apache_beam.portability.api import beam_job_api_pb2
from apache_beam.runners.portability import local_job_service
from forking import Forked
from running import COMMAND, cli_json, latest, run

from tfx_linear.spec import InputError, load_spec


def assert_same_result(record, project):
    alone = latest(project)
    assert record["rows"] == alone.rows
    assert record["fit"]["objective"] == pytest.approx(alone.fit["objective"], rel=1e-6)
    assert record["metrics"] == pytest.approx(alone.metrics, rel=1e-5)


@pytest.mark.long
def test_beam_workers_in_other_processes(project, tmp_path):
    beam = "beam=[--direct_num_workers=2, --direct_running_mode=multi_processing]"
    code, answer = cli_json("run", project, "--set", beam, "--set", f"output={tmp_path / 'many'}")
    assert code == 0, answer
    assert_same_result(answer, project)


def test_beams_portable_job_service(project, tmp_path):
    service = local_job_service.LocalJobServicer()
    port = service.start_grpc_server()
    beam = f"beam=[--runner=PortableRunner, '--job_endpoint=localhost:{port}', --environment_type=LOOPBACK]"
    try:
        code, answer = cli_json("run", project, "--set", beam, "--set", f"output={tmp_path / 'portable'}")
        states = {job.state for job in service.GetJobs(None).job_info}
    finally:
        service.stop()
    assert (code, states) == (0, {beam_job_api_pb2.JobState.DONE}), answer
    assert_same_result(answer, project)


def test_a_beam_option_that_beam_refuses_is_a_bad_spec(project, tmp_path):
    with pytest.raises(InputError, match="beam: .*Nonesuch"):
        run(load_spec(project, ["beam=[--runner=Nonesuch]", f"output={tmp_path / 'bad'}"]))


def test_a_cluster_of_two_processes(project, tmp_path):
    cluster = [f"localhost:{portpicker.pick_unused_port()}" for _ in range(2)]
    settings = ["--set", f"train.cluster={cluster}", "--set", f"output={tmp_path / 'cluster'}"]
    with Forked([COMMAND, "worker", project, "1", *settings]) as worker:
        code, answer = cli_json("run", project, *settings)
        _, errors = worker.communicate(60)
    assert (code, worker.returncode) == (0, 0), (answer, errors)
    assert answer["fit"]["workers"] == 2
    assert_same_result(answer, project)
