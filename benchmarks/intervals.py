"""How often the intervals hold, and how often the verdict errs, by simulation.

python benchmarks/intervals.py
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from replaying.tables import TABLES, load
from tightrope.tuning.cli.text import aligned
from tightrope.tuning.inference.differences import probability_of_improvement
from tightrope.tuning.inference.intervals import ROBUST_SEEDS, interquartile_mean, mean_bounds

DRAWS = 2000
RNG = np.random.default_rng(0)


def costs(seeds: int) -> dict[str, NDArray[np.float64]]:
    """Samples of shape (source, draw, seed), whose true mean is 1."""
    shape = (50, DRAWS, seeds)
    found = {"exponential": RNG.exponential(size=shape)}
    for name in sorted(path.stem for path in TABLES.glob("*.csv")):
        recorded = load(name).scores[:, :, -1, 1]
        recorded = recorded[recorded.any(axis=1)]
        picks = RNG.integers(recorded.shape[1], size=(len(recorded), DRAWS, seeds))
        scaled = recorded / recorded.mean(axis=1, keepdims=True)
        found[f"{name} table"] = np.take_along_axis(scaled[:, None], picks, axis=2)
    found["1 seed in 10 has it all"] = 10.0 * (RNG.random(shape) < 0.1)
    return found


def holds(intervals: list[Any], truth: float) -> str:
    return f"{np.mean([own['low'] <= truth <= own['high'] for own in intervals]):.1%}"


def main() -> None:
    for seeds in (5, 10):
        normal = RNG.normal(20, 5, size=(100_000, seeds))
        for kind, harm in (("return", False), ("cost", True)):
            low, high = mean_bounds(normal, harm=harm)
            print(f"{seeds} seeds, a normal {kind}: {np.mean((low <= 20) & (high >= 20)):.1%} held")
        rows = []
        for name, samples in costs(seeds).items():
            high = mean_bounds(samples, harm=True)[1]
            plain = samples.mean(axis=2) + stats.t.ppf(0.975, seeds - 1) * stats.sem(
                samples, axis=2
            )
            wrong = (1.1 * high <= 1).mean(axis=1)
            rates = wrong.mean(), wrong.max(), (1.1 * plain <= 1).mean(), (0.5 * high <= 1).mean()
            rows.append([name, *(f"{rate:.1%}" for rate in rates)])
        header = ["called safe", "10% over", "worst source", "by plain t", "at half the limit"]
        print(aligned(header, rows), end="\n\n")
    ours, theirs = RNG.normal(size=(2, 10 * DRAWS, ROBUST_SEEDS))
    print("Interquartile mean:", holds([interquartile_mean(own) for own in ours], 0))
    chances = [probability_of_improvement(a + 1, b) for a, b in zip(ours, theirs, strict=True)]
    print("Probability of improvement:", holds(chances, stats.norm.cdf(0.5**0.5)))


if __name__ == "__main__":
    main()
