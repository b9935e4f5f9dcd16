"""One iteration of learning: store a rollout, then update on replayed minibatches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.ddpg.agent import DDPGAgent
from tightrope.algorithms.ddpg.heads import Head
from tightrope.algorithms.ddpg.networks import ONLINE, TARGET, Networks
from tightrope.algorithms.ddpg.params import DDPGParams
from tightrope.algorithms.ddpg.replay import Replay
from tightrope.algorithms.ddpg.units import Units
from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.adam import Adam
from tightrope.algorithms.maths.arrays import Array, keep_freed_memory, like, namespace, to_numpy
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.algorithms.policy.rollout import Rollout
from tightrope.envs.constraints.base import Floats

#: About this many replayed steps are drawn and normalised together.
DRAWN_AT_ONCE = 4096
#: The target noise is clipped to this many standard deviations, as in TD3.
TARGET_NOISE_CLIP = 2.5


class Batch(NamedTuple):
    """A minibatch. The first axis of `inputs` and `states` is the step's start, then its end."""

    #: (2, action + features + 1, batch). The rows for the action at the end are still to fill.
    inputs: Array
    #: (2 · batch, observed), for the constraint.
    states: Floats
    rewards: Array
    discounts: Array
    target_noise: Array | None


class Updater:
    """Trains `agent` in place."""

    def __init__(self, agent: DDPGAgent, params: DDPGParams, seed: int) -> None:
        keep_freed_memory()
        self.agent, self.params, self._seed = agent, params, seed
        self.replay = Replay(params.buffer_size, agent.features, agent.actions.size)
        self.units: Units | None = None
        networks = agent.networks
        self._gradient = Networks(
            namespace(networks.flat).zeros_like(networks.flat), networks.sizes
        )
        self._adams = Adam(networks.critic_weights), Adam(networks.actor_weights)

    def update(self, rollout: Rollout, actions: NDArray[Any], head: Head) -> dict[str, Any]:
        """Learn from `rollout`, whose steps are credited to `actions`."""
        agent, params = self.agent, self.params
        seen = rollout.observations[:-1].reshape(rollout.terminated.size, -1)
        outputs = mlp.forward(agent.networks.actor, agent.inputs(seen).T, relu=True)[-1]
        saturation = float(agent.squashed.saturation(to_numpy(outputs)).mean())
        if params.normalize_observations:
            agent.observe(seen)
        self.replay.add(rollout, actions, params.n_step, params.gamma)

        critic_adam, actor_adam = self._adams
        due = int(params.updates_per_step * (self.replay.added - params.warmup_steps))
        before = self.replay.added - rollout.terminated.size
        share = max(0.0, 1 - before / params.anneal_steps) if params.anneal_steps else 1.0
        for batch in self.minibatches(due - critic_adam.steps):
            with_actor = (critic_adam.steps + 1) % params.policy_delay == 0
            gradients = self.gradients(batch, head, with_actor=with_actor)
            critic_adam.step(next(gradients), share * params.critic_lr)
            if with_actor:
                actor_adam.step(next(gradients), share * params.lr)
                self._follow()
        require_finite(network_weights=to_numpy(agent.networks.flat))
        return {"saturation": saturation}

    def gradients(self, batch: Batch, head: Head, *, with_actor: bool) -> Iterator[Array]:
        """The critics' gradient, and then the actor's under the first critic as it is by then.

        The critics minimise ½·(Q(s, a) − r − γ·min Q′(s′, a′))², and the actor maximises
        Q(s, a) − penalty·‖u‖², where u are its outputs before they are squashed.
        """
        networks, xp = self.agent.networks, namespace(batch.inputs)
        squashed, units = self.agent.squashed, self._units()
        size, count = self.agent.actions.size + len(units.paired), batch.inputs.shape[-1]
        rows = slice(ONLINE if with_actor else TARGET, None)
        actors = [layer[rows] for layer in networks.actors]
        acting = mlp.forward(actors, batch.inputs[rows, size:], relu=True)
        outputs = squashed.cube(acting[-1])
        if batch.target_noise is not None:
            outputs[-1] = squashed.bounded(outputs[-1] + batch.target_noise)
        columns = xp.concatenate(list(outputs), axis=1)
        actions, head_backward = head(columns, batch.states[-columns.shape[1] :])
        seen = units.seen(actions)
        judged = like(seen.T, columns)

        batch.inputs[TARGET, :size] = judged[:, -count:]
        judging = mlp.forward(networks.all_critics, batch.inputs[:, None], relu=True)
        values = judging[-1]
        targets = batch.rewards + batch.discounts * xp.amin(values[TARGET], 0)
        online = [own[ONLINE] for own in judging]
        errors = (values[ONLINE] - targets) / count
        mlp.backward(networks.critics, online, errors, self._gradient.critics, relu=True)
        yield self._gradient.critic_weights

        critic, inputs = networks.first_critic, batch.inputs[ONLINE]
        inputs[:size] = judged[:, :count]
        judging = mlp.forward(critic, inputs, relu=True)
        by_first = mlp.backward(critic, judging, xp.full_like(judging[-1], -1 / count), relu=True)
        by_actions = units.backward(seen[:count], to_numpy(critic[0][:, :size].T @ by_first).T)
        online = [own[ONLINE] for own in acting]
        by_outputs = squashed.backward(online[-1], head_backward(by_actions))
        if penalty := self.params.preactivation_penalty:
            by_outputs += 2 * penalty / count * online[-1]
        mlp.backward(networks.actor, online, by_outputs, self._gradient.actor, relu=True)
        yield self._gradient.actor_weights

    def minibatches(self, count: int) -> Iterator[Batch]:
        """Drawn uniformly, with replacement."""
        agent, params, flat = self.agent, self.params, self.agent.networks.flat
        rng = generator(self._seed, Stream.MINIBATCHES, self.replay.added)
        size, together = params.minibatch_size, max(1, DRAWN_AT_ONCE // params.minibatch_size)
        for start in range(0, count, together):
            shape = (min(together, count - start), size)
            steps = self.replay[rng.integers(len(self.replay), size=shape)]
            both = np.stack([steps.observations, steps.next_observations], axis=1)
            observations = both.reshape(-1, agent.features)
            features = agent.inputs(observations).reshape(len(both), 2, size, -1)
            actions = like(self._units().seen(steps.actions)[:, None].repeat(2, axis=1), flat)
            inputs = namespace(flat).concatenate([actions.mT, features.mT], axis=2)
            observed = list(agent.constraint.observed if agent.constraint else ())
            states = observations.T[observed].astype(np.float64).T
            rewards = like(steps.rewards.mT / self._units().reward, flat)
            discounts = like(params.gamma * steps.continues.mT, flat)
            for index in range(len(both)):
                own = states[2 * size * index : 2 * size * (index + 1)]
                yield Batch(inputs[index], own, rewards[index], discounts[index], self._noise(rng))

    def get_state(self) -> dict[str, Any]:
        return {
            "adams": [adam.get_state() for adam in self._adams],
            "replay": self.replay.get_state(),
            "units": self.units and tuple(self.units),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for adam, own in zip(self._adams, state["adams"], strict=True):
            adam.set_state(own)
        self.replay.set_state(state["replay"])
        self.units = state["units"] and Units(*state["units"])

    def _units(self) -> Units:
        """Fixed by the steps before the first update."""
        if self.units is None:
            self.units = Units.of(self.replay[:], self.agent.actions, self.agent.periodic)
        return self.units

    def _noise(self, rng: np.random.Generator) -> Array | None:
        if not self.params.target_noise:
            return None
        outputs = self.agent.networks.sizes.actor[-1] - len(self.agent.squashed.paired)
        shape = (outputs, self.params.minibatch_size)
        noise = rng.standard_normal(shape, np.float32).clip(-TARGET_NOISE_CLIP, TARGET_NOISE_CLIP)
        return like(self.params.target_noise * noise, self.agent.networks.flat)

    def _follow(self) -> None:
        """target ← target + τ·(online − target)."""
        flat, change = self.agent.networks.flat, self._gradient.flat[ONLINE]
        namespace(flat).subtract(flat[ONLINE], flat[TARGET], out=change)
        change *= self.params.tau
        flat[TARGET] += change
