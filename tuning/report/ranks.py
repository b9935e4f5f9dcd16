"""The leaderboard at each checkpoint, and how the ranking moves between them."""

import numpy as np
from scipy.stats import kendalltau

from tightrope.tuning.report.drawing import GREY, add_legend, line_style, new_axes
from tightrope.tuning.report.page import Folded, Plot, Section
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.tables import Table, leaders_table
from tightrope.tuning.wording import counted

#: How many trials a leaderboard lists, and how many of them get a colour.
LISTED, COLOURED = 10, 5


def ranking(result: Result) -> Section:
    rules, last = result.record.rules, result.record.rules.checkpoints[-1]
    leaders = rules.leaders(result.trials)
    if len(result.trials) < 2 or not leaders:
        return Section("Ranking", [])
    boards = {step: rules.widest(result.trials, step) for step in rules.checkpoints}
    shared, final = boards[last]
    finishers = [trial for trial, _ in final]
    orders = {step: [own.number for own, _ in shared.ranked(finishers, step)] for step in boards}
    header = ["checkpoint", "trials", "seeds", "feasible", "leaders", "agreement with the last"]
    overview, folded = Table(header, []), []
    for step, (own, board) in boards.items():
        feasible = sum(own.feasible(mean) for _, mean in board)
        first = ", ".join(str(trial.number) for trial, _ in board[:COLOURED])
        agreement = _agreement(orders[step], orders[last])
        overview.rows.append([f"{step:,}", len(board), len(own.seeds), feasible, first, agreement])
        title = f"The leaderboard at {step:,} steps, on {counted(len(own.seeds), 'seed')}"
        folded.append(Folded(title, leaders_table(board[:LISTED], own, result.standings)))
    complete = (
        f"The complete trials, on {counted(len(rules.seeds), 'tune seed')} at {last:,} steps:"
    )
    about = (
        "At each checkpoint, the trials that reached it, on the seeds that they share. Feasible "
        "ones rank first. The agreement is Kendall's τ over the trials that reached the last: 1 "
        "is the final order, and 0 is no guide to it."
    )
    moves = [_moves(orders, len(shared.seeds))] if len(orders) > 1 and len(final) > 1 else None
    blocks = (
        complete,
        leaders_table(leaders[:LISTED], rules, result.standings),
        about,
        overview,
        *folded,
        moves,
    )
    return Section("Ranking", blocks)


def _agreement(first: list[int], second: list[int]) -> str | None:
    return f"{kendalltau(np.argsort(first), np.argsort(second))[0]:.2f}" if first[1:] else None


def _moves(orders: dict[int, list[int]], seeds: int) -> Plot:
    figure, axes = new_axes("steps", "rank")
    places = [{number: rank for rank, number in enumerate(own, 1)} for own in orders.values()]
    for index, number in enumerate(places[-1]):
        style = line_style(index) | {"label": f"trial {number}", "marker": "o", "zorder": 3}
        if index >= COLOURED:
            style = {"color": GREY, "linewidth": 0.6, "alpha": 0.6}
        axes.plot(list(orders), [own[number] for own in places], markersize=3.5, **style)
    axes.invert_yaxis()
    axes.set_yticks(range(1, len(places[0]) + 1, 1 + len(places[0]) // 10))
    add_legend(figure)
    caption = (
        f"The order of the trials that reached the last checkpoint, on {counted(seeds, 'seed')}."
    )
    return Plot("ranking", caption, figure)
