"""Writes the winning config, its summary and its policy."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tightrope.algorithms.flow.quality import SCORES
from tightrope.algorithms.folders import write_atomically
from tightrope.envs import TASKS
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.record import Record
from tightrope.tuning.results.intervals import mean_interval
from tightrope.tuning.search.coordinator import Job
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.study_file.yaml_io import to_yaml

FORMAT = 1
CONFIG, SUMMARY, POLICY = "best.yaml", "summary.json", "policy"


def export(record: Record, trials: Sequence[Trial], winner: Trial, folder: Path) -> dict[str, Any]:
    """Fill `folder`. Only an earlier export of the same study is replaced."""
    _check_free(folder, record.manifest["id"])
    summary = _summary(record, trials, winner)
    header = (
        f"# Trial {winner.number}, the best feasible config of its study. To repeat a run:\n"
        f"#   tightrope train best.yaml --seed {summary['policy']['seed']} --out DIR\n"
    )
    try:
        write_atomically(folder / SUMMARY, (json.dumps(summary, indent=2) + "\n").encode())
        write_atomically(
            folder / CONFIG, (header + to_yaml(_config(record, winner, folder))).encode()
        )
        policy = record.folder.policy(winner.number, summary["policy"]["seed"])
        shutil.copytree(policy, folder / POLICY, dirs_exist_ok=True)
    except OSError as error:
        raise InputError(f"--out: cannot export to {folder}: {error}") from None
    return summary


def _check_free(folder: Path, study_id: str) -> None:
    taken = [name for name in (CONFIG, SUMMARY, POLICY) if (folder / name).exists()]
    summary = folder / SUMMARY
    if taken and not (summary.is_file() and study_id.encode() in summary.read_bytes()):
        raise InputError(
            f"--out: {folder / taken[0]} exists and is not from this study. Give another folder"
        )


def _summary(record: Record, trials: Sequence[Trial], winner: Trial) -> dict[str, Any]:
    rules, manifest = record.rules, record.manifest
    step, limit = rules.checkpoints[-1], rules.cost_limit
    scores = [winner.scores[step][seed].metrics for seed in rules.seeds]
    columns = {name: [own[name] for own in scores] for name in scores[0]}
    intervals = {name: None if None in own else mean_interval(own) for name, own in columns.items()}
    if "flow_seed" in record.space.as_data():
        # The seeds share one flow, so its scores are one measurement, with no interval.
        intervals |= {name: mean_interval(columns[name][:1]) for name in SCORES}
    # Regret is a matter of training, so it has no say in which trained policy is best.
    order = replace(rules, max_cost_regret=None).order
    seed = min(rules.seeds, key=lambda own: order(winner.scores[step][own]))
    # The scores that chose this seed flatter it, so its policy is reported on other episodes.
    fresh = record.details(Job(winner.number, seed), step)[1].held_out or {}
    fresh_intervals = {name: mean_interval(values) for name, values in fresh.items()}
    return {
        "format": FORMAT,
        "study": manifest["name"],
        "study_id": manifest["id"],
        "trial": winner.number,
        "params": winner.params | record.space.fixed,
        "searched": list(winner.params),
        # A verdict needs test seeds, which took no part in the choice.
        "verdict": "unconstrained" if limit is None else "undecided",
        "phase": record.phase,
        "seeds": list(rules.seeds),
        "step": step,
        "seeds_over_limit": sum(limit is not None and own["cost"] > limit for own in scores),
        "objective": rules.objective,
        **dict.fromkeys(("return", "cost", "cost_regret")),
        **intervals,
        "baselines": {name: mean_interval(own) for name, own in manifest["baselines"].items()},
        "policy": {"seed": seed, "episodes": len(fresh.get("cost", ())), **fresh_intervals},
        "trials": {state.value: sum(trial.state is state for trial in trials) for state in State},
        "conditions": manifest["conditions"],
        "env_follows_seed": manifest["follows_seed"],
        "algorithm": manifest["method"]["algorithm"],
        "versions": manifest["versions"],
    }


def _config(record: Record, winner: Trial, folder: Path) -> dict[str, Any]:
    """A study file with every parameter fixed, so that later defaults cannot change it."""
    file, manifest = record.file, record.manifest
    config = file.model_dump(exclude={"trials", "search", "params", "flow", "base_dir", "code"})
    config["seeds"] = file.seeds.listed()
    config["params"] = winner.params | record.space.fixed
    if file.env not in TASKS or manifest["code"]:
        # The study folder may have moved away from the project, or together with it.
        project = Path(manifest["base_dir"]["absolute"])
        if not project.is_dir():
            project = record.folder.path / manifest["base_dir"]["relative"]
        config |= {"base_dir": os.path.relpath(project, folder), "code": manifest["code"]}
    return config
