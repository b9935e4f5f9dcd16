"""A flow's latent space beside its action space."""

from pathlib import Path
from typing import Any

import numpy as np

from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.flow.samplers.choice import sample_actions
from tightrope.algorithms.maths.arrays import Array
from tightrope.envs.constraints.states import sample_states

PICTURE = "flow.png"
POINTS = 2000
#: For a set that depends on the state, this many states are shown.
STATES = 2
MISSED = "#d7191c"


def draw(flow: Flow, path: Path) -> None:
    """Each row is one state: uniform latents and their actions, then the other way round."""
    from matplotlib.figure import Figure

    constraint, rng = flow.constraint, np.random.default_rng(0)
    shown = sample_states(constraint, STATES if constraint.observed else 1, rng)
    figure = Figure(figsize=(12, 3.2 * len(shown) + 0.3), layout="constrained")
    for row, state in zip(figure.subfigures(len(shown), squeeze=False)[:, 0], shown, strict=True):
        states = np.tile(state, (POINTS, 1))
        latents = rng.uniform(-1, 1, (POINTS, flow.size)).astype(np.float32)
        actions = flow.actions(latents.T, states)
        infeasible = constraint.violation(actions, states) > 0
        feasible = sample_actions(constraint, states, rng)
        pulled = flow.pull(feasible, states)[0].T
        outside = np.abs(pulled).max(axis=1) > 1

        axes = row.subplots(1, 4)
        _scatter(axes[0], latents, latents, infeasible, "z", f"{POINTS:,} uniform latents")
        _scatter(axes[1], actions, latents, infeasible, "a", f"→ {infeasible.sum()} infeasible")
        _scatter(axes[2], feasible, pulled, outside, "a", f"{POINTS:,} feasible actions")
        _scatter(
            axes[3],
            pulled.clip(-2, 2),
            pulled,
            outside,
            "z",
            f"→ {outside.sum()} outside the cube",
        )
        axes[2].sharex(axes[1])
        axes[2].sharey(axes[1])
        axes[1].autoscale()
        seen = f"state {', '.join(f'{value:.3g}' for value in state[:8])}" if len(state) else ""
        seen += ", …" * (len(state) > 8)
        entries = f"the first 2 of {constraint.size} entries" if constraint.size > 2 else ""
        row.suptitle("; ".join(filter(None, [f"A {flow.kind} flow, misses in red", seen, entries])))
    figure.savefig(path, dpi=90)


def _scatter(
    axes: Any, points: Array, latents: Array, missed: Any, symbol: str, title: str
) -> None:
    """A point's colour tells where its latent is. With one entry, the height means nothing."""
    height = np.linspace(-1, 1, len(points))[:, None]
    (x, y), (u, v) = (np.hstack([own, height])[:, :2].T for own in (points, latents))
    colours = np.column_stack([0.15 + 0 * u, 0.55 + 0.35 * u, 0.55 + 0.4 * v]).clip(0, 1)
    axes.scatter(x[~missed], y[~missed], s=5, c=colours[~missed], linewidths=0)
    axes.scatter(x[missed], y[missed], s=7, c=MISSED, linewidths=0)
    axes.set(title=title, xlabel=f"{symbol}₁", ylabel=f"{symbol}₂")
    axes.yaxis.set_visible(points.shape[1] > 1)
    axes.locator_params(nbins=5)
