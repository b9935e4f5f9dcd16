"""Replays searches over the recorded tables, and scores each winner on seeds that it never saw.

    python benchmarks/search.py [--replays 300] [--problem hopper]

Every method gets the same shuffles of the seeds. Training is counted in runs of full length.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from replaying.methods import FaceValueSearcher, optuna_search, tightrope
from replaying.tables import CONFIRM_SEEDS, TUNE_SEEDS, Replay, load
from tightrope.tuning.cli.text import aligned
from tightrope.tuning.study_file.plan import DEFAULT_TRIALS
from tightrope.tuning.study_file.schema import SearchSettings

#: A table, and a bound on cost regret. The first is the demo's.
PROBLEMS = {
    "cartpole": ("cartpole", 2),
    "cartpole-cost": ("cartpole", None),
    "hopper": ("hopper", None),
}
PENALTIES = (1, 10, 100, 1000)
#: Axes: replay, budget, then the fields of an `Outcome`.
Outcomes = NDArray[np.float64]


def one(problem: str, method: Any, seed: int, *, confirm: bool = False) -> Outcomes:
    with threadpool_limits(1):
        return np.atleast_2d(
            np.array(method(Replay(*PROBLEMS[problem], seed, confirm=confirm)), float)
        )


def row(name: str, outcomes: NDArray[np.float64]) -> list[str]:
    """Means over the replays, with the standard error of the rank."""
    runs, rank, infeasible, earns = np.nanmean(outcomes, axis=0)
    error = outcomes[:, 1].std(ddof=1) / np.sqrt(len(outcomes))
    return [name, f"{runs:.1f}", f"{rank:.1f} ± {error:.1f}", f"{infeasible:.1%}", f"{earns:.1f}"]


def to_match(rank: float, curves: list[Outcomes]) -> tuple[float, float]:
    """The fewest runs at which any curve's mean rank reaches `rank`, and its infeasible share."""
    found = [(np.inf, np.nan)]
    for curve in curves:
        runs, ranks, infeasible = curve[..., :3].mean(axis=0).T
        if (ranks >= rank).any():
            after = int(np.argmax(ranks >= rank))
            pair = [max(0, after - 1), after]
            found.append(
                tuple(np.interp(rank, ranks[pair], own[pair]) for own in (runs, infeasible))
            )
    return min(found)


def early_feasibility(problem: str, replays: int) -> None:
    """How often pruning on feasibility would stop one of the best tenth of the configs."""
    table, stopped = load(PROBLEMS[problem][0]), []
    for seed in range(replays):
        replay = Replay(*PROBLEMS[problem], seed)
        rules, unseen = replay.rules, range(TUNE_SEEDS, table.scores.shape[1])
        truth = partial(replay.score, seeds=unseen, step=table.checkpoints[-1])
        best = sorted(table.configs, key=lambda own: rules.order(truth(own)))
        stopped += [
            [not rules.feasible(replay.score(config, rules.seeds, n)) for n in table.checkpoints]
            for config in best[: len(best) // 10]
        ]
    shares = ", ".join(f"{share:.0%}" for share in np.mean(stopped, axis=0))
    print(f"The best tenth on {TUNE_SEEDS} seeds, infeasible at each checkpoint: {shares}")
    print(f"and at any before the last: {np.array(stopped)[:, :-1].any(axis=1).mean():.0%}")


def compare(problem: str, replays: int, pool: ProcessPoolExecutor) -> None:
    table = load(PROBLEMS[problem][0])

    def replayed(method: Any, **options: Any) -> Outcomes:
        return np.array(list(pool.map(partial(one, problem, method, **options), range(replays))))

    ours, sizes = partial(tightrope, trials=DEFAULT_TRIALS), list(range(4, 65, 4))
    default, at = replayed(ours), sizes.index(DEFAULT_TRIALS)
    rows = [row("default", default[:, 0])]
    variants = {
        "sampler tpe": {"sampler": "tpe"},
        "sampler gp": {"sampler": "gp"},
        "sampler random": {"sampler": "random"},
        "8 workers": {"workers": 8},
        "every seed at the first rung": {"every_seed": True},
        "halving at face value": {"kind": FaceValueSearcher, "sampler": "random"},
    }
    del variants[f"sampler {SearchSettings().sampler}"]
    rows += [row(name, replayed(partial(ours, **own))[:, 0]) for name, own in variants.items()]
    if table.scores.shape[1] > TUNE_SEEDS + CONFIRM_SEEDS:
        rows.append(row("with the confirm phase", replayed(ours, confirm=True)[:, 0]))

    stock = partial(optuna_search, sizes=sizes, reduction=4)
    curves = {f"penalty {own}": replayed(partial(stock, penalty=own)) for own in PENALTIES}
    penalty = max(PENALTIES, key=lambda own: curves[f"penalty {own}"][:, at:, 1].mean())
    longer = sorted({*sizes, *range(64, len(table.configs) + 1, 16)})
    curves[f"penalty {penalty}, reduction 2"] = replayed(
        partial(stock, penalty=penalty, reduction=2)
    )
    curves[f"penalty {penalty}, 1 seed"] = replayed(
        partial(stock, penalty=penalty, seeds=1, sizes=longer)
    )
    for name, curve in curves.items():
        rows += [row(f"stock, {name}", curve[:, at]), row("  at its most trials", curve[:, -1])]
    for name, sampler in (("random search", "random"), ("constrained TPE", "tpe")):
        curve = replayed(partial(optuna_search, sizes=[6, DEFAULT_TRIALS], sampler=sampler))
        rows += [row(f"{name}, no pruning", curve[:, 1]), row("  with 6 trials", curve[:, 0])]
    print(
        f"\n{problem}: {replays} replays of {DEFAULT_TRIALS} trials; the best penalty is {penalty}"
    )
    print(aligned(["", "runs", "rank", "infeasible", "return if feasible"], rows))

    def ratio(drawn: Any) -> tuple[float, float]:
        runs, rank = default[drawn, 0, :2].mean(axis=0)
        needed, infeasible = to_match(rank, [curve[drawn] for curve in curves.values()])
        return runs / needed, infeasible

    share, infeasible = ratio(slice(None))
    resampled = np.random.default_rng(0).integers(replays, size=(1000, replays))
    low, high = np.percentile([ratio(drawn)[0] for drawn in resampled], [2.5, 97.5])
    print(
        f"Steps, as a share of the stock's at the same rank: {share:.2f} ({low:.2f} to {high:.2f})"
    )
    print(
        f"The stock's infeasible winners there: {infeasible:.1%}. A share of 0: it never gets "
        "there."
    )
    early_feasibility(problem, replays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=300)
    parser.add_argument("--problem", choices=PROBLEMS, action="append")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for problem in options.problem or PROBLEMS:
            compare(problem, options.replays, pool)


if __name__ == "__main__":
    main()
