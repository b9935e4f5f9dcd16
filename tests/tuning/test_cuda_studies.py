"""Studies whose runs share a real GPU."""

import os

import pytest
import torch

from devices import NEEDS_A_GPU
from studies import SMALL_DDPG, SMALL_FLOW, only_tune, small_study, tightrope
from tightrope.tuning import Result
from tightrope.tuning.study_file.yaml_io import to_yaml

pytestmark = NEEDS_A_GPU

REACHER = {"env": "ConstrainedReacher-v0", "seeds": only_tune(2), "trials": 2}
STUDIES = {
    "ppo": small_study(),
    "flowpg": REACHER
    | {"algorithm": "flowpg_ddpg", "checkpoints": [200, 400], "eval_episodes": 4}
    | {"params": SMALL_DDPG | SMALL_FLOW | {"lr": "search"}},
    "flow": REACHER
    | {"algorithm": "flow", "checkpoints": [25, 50], "params": SMALL_FLOW | {"flow_lr": "search"}},
}


@pytest.mark.parametrize("name", STUDIES)
def test_runs_share_the_gpu_repeat_exactly_and_export_without_one(name, tmp_path):
    (tmp_path / "study.yaml").write_text(to_yaml(STUDIES[name] | {"resources": {"gpu": 0.5}}))
    tightrope("run", "study.yaml", "--out", "out", cwd=tmp_path)
    result = Result(tmp_path / "out")
    assert result.record.devices() == [torch.cuda.get_device_name()]

    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    tightrope("export", "out", "--out", "best", cwd=tmp_path, env=hidden)
    tightrope("train", "best/best.yaml", "--out", "again", "--seed", 0, "--seed", 1, cwd=tmp_path)
    again = Result(tmp_path / "again")
    assert again.record.devices() == result.record.devices()
    assert again.best.scores == result.best.scores
