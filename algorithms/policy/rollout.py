"""Collects training data from a batch of environments, as whole arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths.seeding import Stream, env_seeds, generator
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs import BatchedEnv


@dataclass(frozen=True)
class Rollout:
    """Consecutive steps. The leading axes are (steps, envs) unless a field says otherwise."""

    #: One step longer than the rest: the last row is where the next rollout starts.
    observations: NDArray[Any]
    #: What each step led to, where it ended an episode; zero elsewhere.
    final_observations: NDArray[Any]
    #: As the distribution drew them, before clipping and scaling.
    samples: NDArray[Any]
    #: The actions that were sent, and those that an action constraint let through.
    proposed: NDArray[Any]
    executed: NDArray[Any]
    #: How far each proposed action was from meeting that constraint.
    violations: NDArray[np.float64]
    #: (2, steps, envs): reward, then cost.
    signals: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    #: (3, episodes): return, cost and length of the full episodes that ended.
    episodes: NDArray[np.float64]

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        """One rollout from those of several runners."""
        if len(parts) == 1:
            return parts[0]
        axes = {field.name: 1 for field in fields(cls)} | {"signals": 2}
        return cls(
            **{
                name: np.concatenate([getattr(part, name) for part in parts], axis)
                for name, axis in axes.items()
            }
        )


class Collector:
    """Steps `env`, which holds the copies numbered `share` out of `num_envs` in all.

    `horizon` is the length of an episode, for an environment that does not declare it.
    """

    def __init__(
        self,
        env: BatchedEnv,
        *,
        seed: int,
        share: range,
        num_envs: int,
        steps: int,
        horizon: int | None = None,
    ) -> None:
        self.env = env
        self._seed = seed
        self._share = slice(share.start, share.stop)
        self._num_envs = num_envs
        self._steps = steps
        self._rollouts = 0
        self._totals = np.zeros((3, env.num_envs))
        self._whole = np.ones(env.num_envs, bool)
        options = {}
        horizon = env.task.max_episode_steps or horizon
        if horizon is not None and horizon > steps:
            # Cut the first episodes to different lengths, so that every rollout sees some end.
            lengths = horizon - horizon * np.array(share) // num_envs
            self._whole = lengths == horizon
            options["first_episode_steps"] = np.where(self._whole, np.iinfo(int).max, lengths)
        seeds = env_seeds(generator(seed, Stream.ROLLOUT_ENVS), num_envs)[self._share]
        self._observations, _ = env.reset(seed=seeds, options=options)

    def collect(self, policy: Policy) -> Rollout:
        """Take the next steps with actions sampled from `policy`."""
        steps, size = self._steps, self.env.num_envs
        rng = generator(self._seed, Stream.ROLLOUT_ACTIONS, self._rollouts)
        noise = policy.noise(rng, steps, self._num_envs)[..., self._share]
        self._rollouts += 1

        current = self._observations
        observations = np.empty((steps + 1, *current.shape), current.dtype)
        finals = np.zeros((steps, *current.shape), current.dtype)
        signals = np.empty((2, steps, size))
        terminated, truncated = np.empty((2, steps, size), bool)
        violations = np.zeros((steps, size))
        samples, proposed, executed = [], [], []
        for step in range(steps):
            observations[step] = current
            if policy.constraint:
                # A flow or a projection would meet a NaN before the check below does.
                require_finite(observations=current)
            samples.append(policy.sample(current, noise[step]))
            actions = policy.proposals(samples[-1], current)
            proposed.append(actions.copy())
            current, reward, terminated[step], truncated[step], info = self.env.step(actions)
            executed.append(info.get("executed", proposed[-1]))
            if "violation" in info:
                violations[step] = info["violation"]
            signals[0, step], signals[1, step] = reward, info["cost"]
            if "final_obs" in info:
                finals[step, info["_final_obs"]] = info["final_obs"][info["_final_obs"]]
        observations[steps] = self._observations = current

        require_finite(
            observations=observations,
            last_observations=finals[truncated],
            rewards=signals[0],
            costs=signals[1],
        )
        episodes = self._close_episodes(signals, terminated | truncated)
        return Rollout(
            observations=observations,
            final_observations=finals,
            samples=np.array(samples),
            proposed=np.array(proposed),
            executed=np.array(executed),
            violations=violations,
            signals=signals,
            terminated=terminated,
            truncated=truncated,
            episodes=episodes,
        )

    def _close_episodes(
        self, signals: NDArray[np.float64], ended: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """Add the steps to each copy's totals; return those of the full episodes that ended."""
        per_step = np.concatenate([signals, np.ones_like(signals[:1])])
        finished = []
        for copy in range(self.env.num_envs):
            ends = ended[:, copy].nonzero()[0] + 1
            # One sum for each episode, and a last one for the steps since, which may be none.
            padded = np.concatenate([per_step[:, :, copy], np.zeros((3, 1))], axis=1)
            sums = np.add.reduceat(padded, np.concatenate([[0], ends]), axis=1)
            sums[:, 0] += self._totals[:, copy]
            self._totals[:, copy] = sums[:, -1]
            finished.append(sums[:, 0 if self._whole[copy] else 1 : -1])
            self._whole[copy] |= len(ends) > 0
        return np.concatenate(finished, axis=1)

    def get_state(self) -> dict[str, Any]:
        """A snapshot. It holds only the count of rollouts if the environment cannot save."""
        state: dict[str, Any] = {"rollouts": self._rollouts}
        if self.env.task.can_save:
            state |= {
                "env": self.env.get_state(),
                "observations": self._observations.copy(),
                "totals": self._totals.copy(),
                "whole": self._whole.copy(),
            }
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        self._rollouts = state["rollouts"]
        if "env" in state:
            self.env.set_state(state["env"])
            self._observations = state["observations"].copy()
            self._totals = state["totals"].copy()
            self._whole = state["whole"].copy()
