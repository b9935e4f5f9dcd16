"""The Lagrangian objective of PPO, as gradients. Tests check them against autograd."""

from tightrope.algorithms.maths.arrays import Array, namespace


def lagrangian_advantage(reward: Array, cost: Array, multiplier: float, beta: float) -> Array:
    """A = (A_reward − λ·β·A_cost) / (1 + λ), where β brings the cost to the reward's scale."""
    return (reward - multiplier * beta * cost) / (1 + multiplier)


def surrogate_slope(log_ratio: Array, advantage: Array, *, clip: float, kl_penalty: float) -> Array:
    """∂/∂log π of min(r·A, clip(r, 1 − ε, 1 + ε)·A) − c·(r − 1 − log r), with r = π / π_old.

    The first term gives r·A, or 0 where r has moved more than ε in the direction that A favours.
    The second estimates KL(π_old ‖ π). With clipping alone, any advantage, however small, moves
    the policy as far as the clip, and the cost then jumps around the limit for ever. The penalty
    makes the step proportional to the advantage, which a controller can settle.
    """
    xp = namespace(log_ratio)
    ratio = xp.exp(log_ratio)
    moved = ratio - 1
    clipped = moved * advantage > clip * abs(advantage)
    return xp.where(clipped, 0.0, ratio * advantage) - kl_penalty * moved
