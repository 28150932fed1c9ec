from tfx.types import standard_artifacts

from tfx_linear.checks.evaluation.findings import EVALUATION_FILE, Evaluation
from tfx_linear.components.pusher import PusherExecutor
from tfx_linear.spec import PushSpec


def test_a_blessing_that_another_component_withheld_holds_although_our_evaluation_has_no_objection(tmp_path):
    blessing, evaluation = standard_artifacts.ModelBlessing(), standard_artifacts.ModelEvaluation()
    model, pushed = standard_artifacts.Model(), standard_artifacts.PushedModel()
    for index, artifact in enumerate([blessing, evaluation, model, pushed]):
        (folder := tmp_path / str(index)).mkdir()
        artifact.uri = str(folder)
    blessing.set_int_custom_property("blessed", 0)
    found = Evaluation(metrics={}, intervals={}, train_metrics={}, constant_metrics={}, samples={})
    (tmp_path / "1" / EVALUATION_FILE).write_text(found.model_dump_json())
    inputs = {"model": [model], "model_blessing": [blessing], "evaluation": [evaluation]}
    PusherExecutor().Do(inputs, {"pushed_model": [pushed]}, {"push": PushSpec(path=tmp_path / "out").model_dump_json()})
    assert pushed.has_custom_property("pushed") and not pushed.get_int_custom_property("pushed")
    assert not (tmp_path / "out").exists()
