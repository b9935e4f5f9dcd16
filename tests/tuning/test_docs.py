"""The docs' links lead somewhere, and the guide's examples run."""

import re
from pathlib import Path

import numpy as np
import pytest

from tightrope.algorithms import load_policy
from tightrope.tuning import Study

ROOT = Path(__file__).parents[2]
CUSTOM = ROOT / "examples/custom"
ONE_RUN = ["trials=1", "seeds={tune: 1, confirm: 0, test: 0}", "eval_episodes=4"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_guide_quotes_the_examples_as_they_are():
    guide = (ROOT / "docs/your-own.md").read_text()
    quoted = re.findall(r"```(?:python|yaml)\n(.*?)```", guide, re.DOTALL)
    sources = [file.read_text() for file in CUSTOM.glob("*.*")]
    assert len(quoted) == 6
    assert [own for own in quoted if not any(own in source for source in sources)] == []


def exported(name, folder, *overrides):
    result = Study.from_file(CUSTOM / name, overrides=[*ONE_RUN, *overrides]).run(folder / "out")
    result.export(folder / "best")
    return result, load_policy(folder / "best", trust_code=True)


def test_the_heater_learns_to_stay_near_its_limit(tmp_path, ray_running):
    fixed = ["params.kp=1", "params.ki=0.2", "params.lambda_cap=5", "checkpoints=[50000]"]
    result, policy = exported("heater.yaml", tmp_path, *fixed)
    # Full power costs over 90 of the 100 steps. Staying just cool enough earns about 62.
    assert result.table()["return"].item() == pytest.approx(60, abs=8)
    assert result.table()["cost"].item() < 25
    assert policy.act([0.3], deterministic=True) > policy.act([0.62], deterministic=True)


def test_the_dead_band_holds_for_every_exported_action(tmp_path, ray_running):
    brief = ["checkpoints=[1200]", "params.flow_steps=100", "params.flow_samples=2000"]
    _, policy = exported("dead_band.yaml", tmp_path, *brief)
    norms = np.linalg.norm(policy.act(np.random.default_rng(0).normal(size=(500, 10))), axis=1)
    assert 0.05 - 1e-6 <= norms.min() <= norms.max() <= 0.3
