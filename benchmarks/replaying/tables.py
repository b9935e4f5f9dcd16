"""A recorded table of learning curves, with its seeds dealt out afresh for each replay."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tightrope.algorithms.registry import params_class
from tightrope.tuning import Study
from tightrope.tuning.search.forecast import features
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score
from tightrope.tuning.study_file.space import Space, parse_space

TABLES = Path(__file__).parents[1] / "tables"
SCORES = ["return", "cost", "cost_regret", "recent_return", "recent_cost"]
TUNE_SEEDS, CONFIRM_SEEDS = 3, 5


@dataclass(frozen=True)
class Table:
    space: Space
    checkpoints: list[int]
    limit: float
    configs: list[dict[str, Any]]
    #: Shape (config, seed, checkpoint, score).
    scores: NDArray[np.float64]


@cache
def load(name: str) -> Table:
    file = Study.from_file(TABLES / f"{name}.yaml").file
    space = parse_space(file.params, params_class(file.algorithm))
    rows = pd.read_csv(TABLES / f"{name}.csv").sort_values(["trial", "seed", "step"])
    configs = rows.rename(columns=lambda own: own.removeprefix("params.")).groupby("trial").first()
    shape = (len(configs), -1, len(file.checkpoints), len(SCORES))
    return Table(
        space,
        file.checkpoints,
        file.cost_limit,
        configs[list(space.searched)].to_dict("records"),
        rows[SCORES].to_numpy().reshape(shape),
    )


class Outcome(NamedTuple):
    """A search's winner, on seeds that the search never saw."""

    #: The steps trained, in runs of full length.
    runs: float
    #: The percentage of the table's other configs that it outranks. With no winner, 0.
    rank: float
    #: No winner counts as infeasible too.
    infeasible: bool
    #: Its return, if it is feasible.
    earns: float


class Replay:
    """The first seeds of a shuffle are the search's, and the rest score its winner."""

    def __init__(self, name: str, bound: float | None, seed: int, *, confirm: bool = False) -> None:
        self.table, self.seed = load(name), seed
        table = self.table
        self.scores = table.scores[
            :, np.random.default_rng(seed).permutation(table.scores.shape[1])
        ]
        self.rules = Rules(range(TUNE_SEEDS), table.checkpoints, table.limit, bound)
        self.seen = TUNE_SEEDS + confirm * CONFIRM_SEEDS
        self._places = features(table.space, table.configs)

    def score(self, config: dict[str, Any], seeds: range, step: int) -> Score:
        own = self.scores[
            self.table.configs.index(config), seeds, self.table.checkpoints.index(step)
        ]
        return Score(dict(zip(SCORES, own.mean(axis=0).tolist(), strict=True)), step)

    def nearest(self, proposed: dict[str, Any], tried: list[dict[str, Any]]) -> dict[str, Any]:
        """The recorded config that stands in for a proposal: the closest one not yet tried."""
        distances = ((self._places - features(self.table.space, [proposed])) ** 2).sum(axis=1)
        closest = (self.table.configs[index] for index in distances.argsort())
        return next(config for config in closest if config not in tried)

    @cached_property
    def truths(self) -> list[Score]:
        """Each config at the last checkpoint, on the seeds that the search never sees."""
        means = self.scores[:, self.seen :, -1].mean(axis=1).tolist()
        return [Score(dict(zip(SCORES, own, strict=True)), 0) for own in means]

    def outcome(self, winner: dict[str, Any] | None, steps: int) -> Outcome:
        runs, rules = steps / self.table.checkpoints[-1], self.rules
        if winner is None:
            return Outcome(runs, 0.0, True, np.nan)
        own = self.truths[self.table.configs.index(winner)]
        place = rules.order(own)
        beaten = sum(place < rules.order(other) for other in self.truths)
        earns = rules.value(own) if rules.feasible(own) else np.nan
        return Outcome(runs, 100 * beaten / (len(self.truths) - 1), not rules.feasible(own), earns)
