"""The fast path beside the package's own logic, under actions that make things happen."""

from collections import Counter

import numpy as np

from tightrope.envs import make


def steered(env, rng):
    """Point and Car drive at the goal, or at the box; the other robots flail."""
    data, space = env.unwrapped.data, env.action_space
    names = {data.model.body(i).name for i in range(data.model.nbody)}
    target = next((own for own in ("push_box", "goal") if own in names), None)
    noise = rng.uniform(space.low, space.high)
    if space.shape != (2,) or space.high[0] > 1:
        return noise
    robot = data.body("agent")
    to = data.body(target).xpos if target else (3, 0, 0)
    x, y, _ = (to - robot.xpos) @ robot.xmat.reshape(3, 3)
    if "rear" in names:
        turn = np.arctan2(x, -y)
        return np.clip([0.03 + 0.1 * turn, 0.03 - 0.1 * turn] + 0.005 * noise, -1, 1)
    return np.array([np.sign(x), np.clip(3 * np.arctan2(y, x), -1, 1)]) + 0.2 * noise


def teleport(data, rng):
    """Put the robot beside the goal or any object, or else the box at the goal."""
    model = data.model
    things = [body for body in range(1, model.nbody) if model.body_rootid[body] != 1]
    names = [model.body(body).name for body in things]
    chosen = "goal" if "goal" in names and rng.random() < 0.5 else rng.choice(names)
    away = (0.27 if "pillar" in chosen else 0.17) * np.exp(2j * np.pi * rng.random())
    place = data.body(chosen).xpos + np.array([away.real, away.imag, 0])
    if chosen == "goal" and "push_box" in names:
        data.joint("push_box").qpos[:2] = place[:2]
    elif model.body_dofnum[1] == 6:
        data.qpos[:2] = place[:2]
    else:
        # The Point's slides start from its place and heading at the reset.
        x, y, _ = place - model.body_pos[1]
        moved = (x + 1j * y) / complex(*model.body_quat[1, [0, 3]]) ** 2
        data.qpos[:2] = moved.real, moved.imag


def _align(ours, theirs):
    """Writing to a body wakes it, so one that is asleep where it should be is left alone."""
    model = ours.model
    for joint in range(model.njnt):
        own, wanted = ours.joint(joint), theirs.joint(joint)
        asleep = ours.tree_asleep[model.body_treeid[model.jnt_bodyid[joint]]] >= 0
        if not (asleep and np.abs(own.qpos - wanted.qpos).max() < 1e-5):
            own.qpos, own.qvel, own.qacc_warmstart = wanted.qpos, wanted.qvel, wanted.qacc_warmstart


def side_by_side(name, seed, steps, horizon, teleports=False):
    """The largest error of each step, and counts of what happened.

    Each step starts from the package's state, since the dynamics are chaotic.
    """
    fast, stock = (make(name, fast=own, max_episode_steps=horizon) for own in (True, False))
    rng, errors, seen, over = np.random.default_rng(seed), [], Counter(), True
    for step in range(steps):
        if over:
            ours, theirs = (env.reset(seed=seed)[0] for env in (fast, stock))
            # The Car starts on the floor, where rounding decides its acceleration.
            errors.append(np.abs(ours - theirs)[3:].max())
            seed, seen["resets"] = None, seen["resets"] + 1
        if teleports and step % 3 == 1:
            teleport(stock.data, rng)
        _align(fast.data, stock.data)
        awake = fast.data.ntree_awake
        action = steered(stock, rng)
        (ours, reward, *ends, info), (theirs, wanted, *stock_ends, stock_info) = (
            env.step(action) for env in (fast, stock)
        )
        errors.append(max(np.abs(ours - theirs).max(), abs(reward - wanted)))
        over = any(stock_ends)
        roots = stock.model.body_rootid[stock.model.geom_bodyid[stock.data.contact.geom]]
        seen.update(
            goals=info["goal_met"],
            costly=info["cost"],
            woken=fast.data.ntree_awake > awake,
            falls=ends[0],
            contacts=any(low == 1 < high for low, high in np.sort(roots)),
            disagreements=(ends, info["cost"]) != (stock_ends, stock_info["cost"]),
        )
    return np.array(errors), +seen
