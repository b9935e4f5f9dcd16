"""What `list` prints."""

from inspect import signature

from tightrope.algorithms.registry import ALGORITHMS
from tightrope.envs.catalogue import NAVIGATORS, TASKS
from tightrope.envs.constraints.building import CONSTRAINTS
from tightrope.tuning.cli.text import aligned
from tightrope.tuning.study_file.presets import PRESETS, preset
from tightrope.tuning.study_file.template import ParamRow, param_rows


def show_catalogue() -> None:
    tasks = {task.listed_as or name: task.about for name, task in TASKS.items()}
    print(aligned(["Task", ""], tasks.items()))
    print(f"{{Robot}} is one of {', '.join(NAVIGATORS)}.")
    print("Any Gymnasium id works too, and so does your own file, as my_env.py:make_env.\n")
    sets = (
        [name, ", ".join(signature(own).parameters), own.__doc__]
        for name, own in CONSTRAINTS.items()
    )
    print(aligned(["Action constraint", "Keys", ""], sets))
    tested = (
        [name, own["env"], own["algorithm"], f"{own['checkpoints'][-1]:,}"]
        for name, own in zip(PRESETS, map(preset, PRESETS), strict=True)
    )
    print(f"\n{aligned(['Preset', 'Tested on', 'Algorithm', 'Steps'], tested)}")
    listed: dict[str, set[ParamRow]] = {}
    for name, algorithm in ALGORITHMS.items():
        print(f"\n{name}: {algorithm.about}")
        rows = list(param_rows(algorithm.params))
        whole = set(rows)
        for other, shared in listed.items():
            if shared <= set(rows):
                print(f"  All the parameters of {other}.")
                rows = [row for row in rows if row not in shared]
        listed[name] = whole
        for row in rows:
            notes = [
                f"default {row.default}",
                row.bounds,
                row.search_range and f"search {row.search_range}",
            ]
            print(f"  {row.name:<24}{row.help}\n{'':<26}{'; '.join(filter(None, notes))}")
