"""DDPG without Ray."""

from functools import partial

from tightrope.algorithms.ddpg import heads
from tightrope.algorithms.ddpg.agent import DDPGAgent
from tightrope.algorithms.ddpg.params import DDPGParams
from tightrope.algorithms.ddpg.update import Updater
from tightrope.algorithms.flow.cache import trained_flow
from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.policy.rollout import Collector

TD3 = {"twin_critics": True, "policy_delay": 2, "target_noise": 0.2}


def parts(env, flow=None, **settings):
    params = DDPGParams(**{"warmup_steps": 100, "hidden": [16, 16], "noise": 0.5} | settings)
    constraint = env.task.constraint
    small = flow and FlowSettings(flow_type=flow, flow_steps=30, flow_samples=500)
    get_flow = flow and partial(trained_flow, constraint, small, 0)
    spaces = env.single_observation_space, env.single_action_space
    agent = DDPGAgent(*spaces, params, 0, constraint, get_flow)
    collector = Collector(env, seed=0, share=range(env.num_envs), num_envs=env.num_envs, steps=25)
    return agent, params, collector


def trained(env, iterations=3, flow=None, move=None, **settings):
    agent, params, collector = parts(env, flow, **settings)
    if move:
        agent.move_to(move(agent.networks.flat))
    updater = Updater(agent, params, 0)
    for _ in range(iterations):
        rollout = collector.collect(agent.policy())
        head = (
            agent.flow.on(agent.networks.flat).push if flow else partial(heads.plain, agent.actions)
        )
        updater.update(rollout, rollout.executed, head)
        updater.set_state(updater.get_state())
        agent.set_state(agent.get_state())
    return updater


def torch_outputs(layers, inputs):
    for depth, layer in enumerate(layers):
        inputs = layer[..., :-1] @ (inputs.relu() if depth else inputs) + layer[..., -1:]
    return inputs
