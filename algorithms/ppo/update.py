"""One iteration of learning, from a rollout to new weights."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.adam import Adam, clip_rows
from tightrope.algorithms.maths.advantages import gae
from tightrope.algorithms.maths.arrays import Array, keep_freed_memory, like, namespace, to_numpy
from tightrope.algorithms.maths.moments import Moments
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.algorithms.policy.rollout import Rollout
from tightrope.algorithms.ppo.agent import PPOAgent
from tightrope.algorithms.ppo.controller import smoothed
from tightrope.algorithms.ppo.networks import ACTOR, CRITICS, Networks
from tightrope.algorithms.ppo.objective import lagrangian_advantage, surrogate_slope
from tightrope.algorithms.ppo.params import PPOParams

#: Whole-batch passes go in pieces of this many samples, which stay in a CPU's cache.
PIECE = 1024
#: The least weight of a new batch in the statistics that scale the critics' targets.
VALUE_SCALE_RATE = 0.1


class Batch(NamedTuple):
    """Training samples. Each array but `inputs` has them on its last axis."""

    inputs: Array
    actions: Array
    old_log_probs: Array
    advantages: Array
    targets: Array


class Updater:
    """Trains `agent` in place."""

    def __init__(self, agent: PPOAgent, params: PPOParams, seed: int) -> None:
        keep_freed_memory()
        self.agent = agent
        self.params = params
        self._seed = seed
        self._distribution = agent.actions.distribution
        flat = agent.networks.flat
        self._gradient = Networks(namespace(flat).zeros_like(flat), agent.networks.sizes)
        self._adam = Adam(flat)
        self._env_steps = 0
        self._value_moments = Moments(np.zeros(2), np.zeros(2))
        self._norms: list[Any] = [None, None]

    def update(self, rollout: Rollout, multiplier: float) -> dict[str, float]:
        """Learn from `rollout` at the Lagrange multiplier λ."""
        agent, params = self.agent, self.params
        count = rollout.terminated.size
        observations = rollout.observations.reshape(-1, *rollout.observations.shape[2:])
        samples = rollout.samples.reshape(count, *rollout.samples.shape[2:])
        actions = like(self._distribution.encode(samples, agent.actions.size), agent.networks.flat)

        # The ratio is against the policy that acted, so this comes before the normaliser moves.
        outputs = _outputs(agent.networks.actor, agent.inputs(observations[:count]))
        old_log_probs = self._distribution.log_prob(outputs, agent.networks.log_std, actions).value
        if params.normalize_observations:
            agent.observe(observations[:count])
        inputs = agent.inputs(observations)

        advantages, returns = self._estimate(rollout, inputs)
        advantages -= advantages.mean(axis=1, keepdims=True)
        beta = self._balance(inputs[:count], actions, advantages)
        mixed = lagrangian_advantage(advantages[0], advantages[1], multiplier, beta)
        spread = lagrangian_advantage(advantages[0].std(), -advantages[1].std(), multiplier, beta)
        batch = Batch(
            inputs[:count],
            actions,
            old_log_probs,
            like(mixed / (spread or 1.0), inputs),
            like(self._rescale_critics(returns), inputs),
        )

        lr = params.lr
        if params.anneal_steps:
            lr *= max(0.0, 1 - self._env_steps / params.anneal_steps)
        for minibatch in self._minibatches(batch):
            gradient = self.gradient(minibatch)
            clip_rows(gradient, params.max_grad_norm)
            self._adam.step(gradient, lr)
        self._env_steps += count
        require_finite(network_weights=to_numpy(agent.networks.flat))
        return {"beta": beta}

    def gradient(self, batch: Batch) -> Array:
        """The gradient of −surrogate − entropy bonus + ½·(V − target)², averaged over `batch`."""
        networks, params = self.agent.networks, self.params
        activations = mlp.forward(networks.layers, batch.inputs.T)
        outputs = activations[-1]
        log_prob = self._distribution.log_prob(outputs[ACTOR], networks.log_std, batch.actions)
        slope = surrogate_slope(
            log_prob.value - batch.old_log_probs,
            batch.advantages,
            clip=params.clip,
            kl_penalty=params.kl_penalty,
        )
        by_outputs = slope * log_prob.by_outputs
        by_log_std = slope * log_prob.by_log_std
        if params.entropy:
            entropy = self._distribution.entropy(outputs[ACTOR], networks.log_std)
            by_outputs += params.entropy * entropy.by_outputs
            by_log_std += params.entropy * entropy.by_log_std

        count = len(slope)
        delta = namespace(outputs).zeros_like(outputs)
        delta[ACTOR] = by_outputs / -count
        delta[CRITICS, 0] = (outputs[CRITICS, 0] - batch.targets) / count
        mlp.backward(networks.layers, activations, delta, self._gradient.layers)
        self._gradient.log_std[:, 0] = by_log_std.sum(-1) / -count
        return self._gradient.flat

    def _estimate(self, rollout: Rollout, inputs: Array) -> tuple[NDArray[Any], NDArray[Any]]:
        """Advantages and value targets, each (2, samples): reward, then cost."""
        values = self._values(inputs).reshape(2, *rollout.observations.shape[:2])
        next_values = values[:, 1:].copy()
        timed_out = rollout.truncated
        if timed_out.any():
            finals = self.agent.inputs(rollout.final_observations[timed_out])
            next_values[:, timed_out] = self._values(finals)
        advantages = gae(
            rollout.signals,
            values[:, :-1],
            next_values,
            terminated=rollout.terminated,
            truncated=timed_out,
            gamma=self.params.gamma,
            trace=self.params.gae_lambda,
        )
        return advantages.reshape(2, -1), (advantages + values[:, :-1]).reshape(2, -1)

    def _values(self, inputs: Array) -> NDArray[np.float64]:
        outputs = to_numpy(_outputs(self.agent.networks.critics, inputs)[:, 0])
        return self._value_moments.mean[:, None] + self._value_moments.std[:, None] * outputs

    def _rescale_critics(self, returns: NDArray[np.float64]) -> NDArray[np.float64]:
        """Standardised targets. The critics' last layer is adjusted so that no value moves.

        This is PopArt (van Hasselt et al., 2016). It frees the critics of the signals' scale.
        """
        old = self._value_moments
        new = self._value_moments = old.including(returns.T, min_weight=VALUE_SCALE_RATE)
        std = np.where(new.std > 0, new.std, 1.0)
        for critic, head in enumerate(self.agent.networks.critics[-1]):
            if old.std[critic] > 0:
                head[0] *= float(old.std[critic] / std[critic])
                head[0, -1] += float((old.mean[critic] - new.mean[critic]) / std[critic])
        return (returns - new.mean[:, None]) / std[:, None]

    def _balance(self, inputs: Array, actions: Array, advantages: NDArray[np.float64]) -> float:
        """β = ‖∇J_reward‖ / ‖∇J_cost‖, with each norm smoothed over iterations."""
        params = self.params
        if not params.balance or params.fixed_lambda is not None:
            return 1.0
        # Standardised first, so that no scale of the signals overflows single precision.
        spreads = advantages.std(axis=1)
        weights = advantages / np.where(spreads > 0, spreads, 1.0)[:, None]
        norms = spreads * self._policy_gradient_norms(inputs, actions, like(weights, inputs))
        self._norms = [
            smoothed(average, float(norm), params.balance_smoothing)
            for average, norm in zip(self._norms, norms, strict=True)
        ]
        reward, cost = self._norms
        return reward / cost if reward and cost else 1.0

    def _policy_gradient_norms(self, inputs: Array, actions: Array, weights: Array) -> Array:
        """‖Σ weight·∇log π‖ over the batch, for each of the two rows of `weights`."""
        networks = self.agent.networks
        part = Networks(namespace(inputs).zeros_like(networks.flat[:2]), networks.sizes)
        total = 0.0
        for start in range(0, len(inputs), PIECE):
            piece = slice(start, start + PIECE)
            weight = weights[:, None, piece]
            activations = mlp.forward(networks.actor, inputs[piece].T)
            score = self._distribution.log_prob(
                activations[-1], networks.log_std, actions[:, piece]
            )
            mlp.backward(networks.actor, activations, weight * score.by_outputs, part.layers)
            part.flat[:, -len(networks.log_std) :] = (weight * score.by_log_std).sum(-1)
            total = total + part.flat
        return np.linalg.norm(to_numpy(total), axis=1)

    def _minibatches(self, batch: Batch) -> Iterator[Batch]:
        count = len(batch.inputs)
        pieces = -(-count // self.params.minibatch_size)
        rng = generator(self._seed, Stream.MINIBATCHES, self._env_steps)
        xp = namespace(batch.inputs)
        for _ in range(self.params.epochs):
            order = xp.asarray(rng.permutation(count), device=batch.inputs.device)
            inputs, columns = batch.inputs[order], [column[..., order] for column in batch[1:]]
            for index in range(pieces):
                piece = slice(count * index // pieces, count * (index + 1) // pieces)
                yield Batch(inputs[piece], *(column[..., piece] for column in columns))

    def get_state(self) -> dict[str, Any]:
        return {
            "adam": self._adam.get_state(),
            "env_steps": self._env_steps,
            "value_moments": asdict(self._value_moments),
            "norms": list(self._norms),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._adam.set_state(state["adam"])
        self._env_steps = state["env_steps"]
        self._value_moments = Moments(**state["value_moments"])
        self._norms = list(state["norms"])


def _outputs(layers: list[Array], inputs: Array) -> Array:
    pieces = [
        mlp.forward(layers, inputs[start : start + PIECE].T)[-1]
        for start in range(0, len(inputs), PIECE)
    ]
    return namespace(inputs).concatenate(pieces, axis=-1)
