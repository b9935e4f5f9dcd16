"""Whether training depends on the reward's scale, on SafeCartPole.

    .venv/bin/python benchmarks/experiments/scales.py FOLDER

`compare` keeps different environments apart, so this prints the table itself.
"""

import sys
from itertools import product
from pathlib import Path

from tightrope.algorithms import local_ray
from tightrope.tuning import Study
from tightrope.tuning.wording import with_interval

STUDY = Path(__file__).with_name("scales.yaml")


def main(folder: Path) -> None:
    print("| `balance` | Reward × | Return ÷ that | Cost | Cost regret |\n|---|---|---|---|---|")
    for balance, scale in product(("true", "false"), (0.1, 1, 10)):
        overrides = [f"params.balance={balance}", f"env_config.reward_scale={scale}"]
        study = Study.from_file(STUDY, overrides=overrides)
        result = study.train(folder / f"{balance}-{scale}", seed=range(2000, 2010))
        summary = result.evidence(0)[-1].as_data()
        unscaled = {end: value / scale for end, value in summary["return"].items()}
        cells = map(with_interval, (unscaled, summary["cost"], summary["cost_regret"]))
        print(f"| {balance} | {scale} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with local_ray():
        main(Path(sys.argv[1]))
