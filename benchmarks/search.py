"""Replays searches over the recorded tables, and scores each winner on seeds that it never saw.

    python benchmarks/search.py [--replays 200] [--long 1000] [--problem hopper]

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
    "swimmer": ("swimmer", None),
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


def to_match(rank: float, curve: Outcomes) -> tuple[float, float, bool]:
    """The runs and the infeasible share at which a curve's mean rank gets to `rank`, if it does.

    If it never does, those of its end.
    """
    runs, ranks, infeasible = curve[..., :3].mean(axis=0).T
    if not (ranks >= rank).any():
        return runs[-1], infeasible[-1], False
    after = int(np.argmax(ranks >= rank))
    pair = [max(0, after - 1), after]
    return (
        np.interp(rank, ranks[pair], runs[pair]),
        np.interp(rank, ranks[pair], infeasible[pair]),
        True,
    )


def matched(name: str, default: Outcomes, curve: Outcomes) -> list[str]:
    """What a peer needs to get to the default's rank, with a bootstrap over the replays."""

    def share(drawn: Any) -> float:
        runs, rank = default[drawn, 0, :2].mean(axis=0)
        return runs / to_match(rank, curve[drawn])[0]

    runs, infeasible, reached = to_match(default[:, 0, 1].mean(), curve)
    resampled = np.random.default_rng(0).integers(len(curve), size=(1000, len(curve)))
    low, high = np.percentile(list(map(share, resampled)), [2.5, 97.5])
    ours = f"{'' if reached else 'under '}{share(slice(None)):.2f} ({low:.2f} to {high:.2f})"
    best = f"{curve[..., 1].mean(axis=0).max():.1f}"
    return [name, f"{'' if reached else 'over '}{runs:.1f}", ours, f"{infeasible:.1%}", best]


def early_feasibility(problem: str, replays: int) -> None:
    """How often pruning on feasibility would stop one of the best tenth of the configs."""
    table, stopped = load(PROBLEMS[problem][0]), []
    for seed in range(replays):
        replay = Replay(*PROBLEMS[problem], seed)
        rules, truths = replay.rules, zip(replay.truths, table.configs, strict=True)
        best = [config for _, config in sorted(truths, key=lambda pair: rules.order(pair[0]))]
        stopped += [
            [not rules.feasible(replay.score(config, rules.seeds, n)) for n in table.checkpoints]
            for config in best[: len(best) // 10]
        ]
    shares = ", ".join(f"{share:.0%}" for share in np.mean(stopped, axis=0))
    print(f"The best tenth on {TUNE_SEEDS} seeds, infeasible at each checkpoint: {shares}")
    print(f"and at any before the last: {np.array(stopped)[:, :-1].any(axis=1).mean():.0%}")


def compare(problem: str, replays: int, long: int, pool: ProcessPoolExecutor) -> None:
    table = load(PROBLEMS[problem][0])

    def replayed(method: Any, count: int = replays, **options: Any) -> Outcomes:
        return np.array(list(pool.map(partial(one, problem, method, **options), range(count))))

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
        for name, confirm in (("with the confirm phase", True), ("  without, on its seeds", False)):
            rows.append(row(name, replayed(partial(ours, confirm=confirm), confirm=True)[:, 0]))

    stock = partial(optuna_search, sizes=sizes, reduction=4)
    curves = {f"penalty {own}": replayed(partial(stock, penalty=own)) for own in PENALTIES}
    penalty = max(PENALTIES, key=lambda own: curves[f"penalty {own}"][:, at:, 1].mean())
    longer = sorted({*sizes, *range(64, len(table.configs) + 1, 16)})
    retuned = {
        "reduction 2": {"reduction": 2},
        "first rung at a quarter": {"grace": 1},
        "1 seed, first rung at a quarter": {"seeds": 1, "grace": 1, "sizes": longer},
    }
    for name, own in retuned.items():
        curves[f"penalty {penalty}, {name}"] = replayed(partial(stock, penalty=penalty, **own))
    rows += [row(f"stock, {name}", curve[:, at]) for name, curve in curves.items()]
    for name, sampler in (("random search", "random"), ("constrained TPE", "tpe")):
        curve = replayed(partial(optuna_search, sizes=[6, DEFAULT_TRIALS], sampler=sampler))
        rows += [row(f"{name}, no pruning", curve[:, 1]), row("  with 6 trials", curve[:, 0])]
    print(
        f"\n{problem}: {replays} replays of {DEFAULT_TRIALS} trials; the best penalty is {penalty}"
    )
    print(aligned(["", "runs", "rank", "infeasible", "return if feasible"], rows), end="\n\n")
    header = ["to match the default", "runs", "the default's share", "infeasible", "best rank"]
    print(aligned(header, (matched(name, default, curve) for name, curve in curves.items())))
    early_feasibility(problem, replays)

    # An infeasible winner is rare, so the main pair is replayed more often than the rest.
    default, curve = replayed(ours, long), replayed(partial(stock, penalty=penalty), long)
    rows = [row("default", default[:, 0]), row("stock", curve[:, at])]
    print(f"\n{problem}: {long} replays of the default, and of the stock at that penalty")
    print(aligned(["", "runs", "rank", "infeasible", "return if feasible"], rows))
    print(aligned(header, [matched("stock", default, curve)]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=200)
    parser.add_argument("--long", type=int, default=1000)
    parser.add_argument("--problem", choices=PROBLEMS, action="append")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for problem in options.problem or PROBLEMS:
            compare(problem, options.replays, options.long, pool)


if __name__ == "__main__":
    main()
