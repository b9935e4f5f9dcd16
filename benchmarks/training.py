"""Each algorithm's speed beside its floor, on small and large inputs.

    .venv/bin/python benchmarks/training.py [PATTERN]

Each training runs alone, in a new process with one thread. Other settings are the defaults.
"""

import argparse
import re
import sys

import against_sb3
from against_peers import CONTESTS, OURS, run, speed

PPO, ANT, WALKER = "pid_lagrangian_ppo", "SafetyAntVelocity-v1", "ConstrainedWalker2d-v0"
WIDE = {"hidden": [512, 512]}
#: Acrobot and Pendulum are plain Python.
OWN = [
    (PPO, "Acrobot-v1", 60_000, {}),
    (PPO, "Acrobot-v1", 600_000, {}),
    (PPO, "Acrobot-v1", 200_000, {"num_envs": 1024, "batch_size": 102_400}),
    (PPO, ANT, 40_000, {"cost_limit": 25}),
    (PPO, ANT, 10_000, {"cost_limit": 25} | WIDE),
    ("ddpg", "Pendulum-v1", 6000, {}),
    ("ddpg", "Pendulum-v1", 60_000, {}),
    *(
        (algorithm, WALKER, steps, settings)
        for algorithm in ("ddpg", "ddpg_projection", "nfwpo", "flowpg_ddpg")
        for steps, settings in ((4000, {}), (600, WIDE))
    ),
    ("flow", WALKER, 2000, {}),
    ("flow", WALKER, 200, {"flow_width": 256, "flow_couplings": 6}),
]
#: Each case's settings, after the words for those that are not defaults.
CASES = [
    *(("The peer's", own.settings | own.matched | {"algorithm": PPO}) for own in CONTESTS.values()),
    *(
        ("The peer's", against_sb3.SETTINGS | {"algorithm": "flowpg_ddpg", "env": env})
        for env in against_sb3.TASKS
    ),
    *(
        (settings or "", {"algorithm": algorithm, "env": env, "steps": steps} | settings)
        for algorithm, env, steps, settings in OWN
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    pattern = parser.parse_args().pattern
    print("| Algorithm | Task | Settings | Steps | A CPU-second | Floor | Time over it | MB |")
    for words, given in CASES:
        row = f"| `{given['algorithm']}` | {given['env']} | {words} | {given['steps']:,} |"
        if re.search(pattern, row):
            own = run([sys.executable, str(OURS)], given | {"seed": 0})
            ours, floor = speed([own]), speed([own], "floor_seconds")
            print(
                f"{row} {ours:,.0f} | {floor:,.0f} | {floor / ours:.2f} | {own['megabytes']:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
