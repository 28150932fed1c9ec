import os

import psutil
import pytest
from running import example

from tfx_linear.pipeline import compare
from tfx_linear.pipeline.experiments import cross_validation
from tfx_linear.pipeline.experiments.processes import in_processes, results_of
from tfx_linear.spec import FitFailed


def test_short_jobs_stay_in_this_process():
    assert list(results_of([os.getpid] * 5, may_share=True)) == [os.getpid()] * 5


def test_other_processes_give_the_same_figures_and_errors_and_then_end(tmp_path, monkeypatch):
    spec, vary = example("iris", tmp_path), {"model.l2": [0.01, 1]}
    here = compare(spec, vary, folds=2)
    monkeypatch.setattr(cross_validation, "results_of", lambda jobs, may_share: in_processes(jobs, 2))
    for one, other in zip(here.variants, compare(spec, vary, folds=2).variants, strict=True):
        assert one.metrics == pytest.approx(other.metrics)
    with pytest.raises(FitFailed, match='(?s)diverge.*the variant "train.learning_rate=1", in fold 1'):
        compare(example("line", tmp_path), {"train.learning_rate": [1]}, folds=2)
    assert not [child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())]
