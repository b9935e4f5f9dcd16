"""Independent random streams from one seed, so that no use of randomness shifts another."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What a stream is for. The numbers decide every result, so they never change."""

    WEIGHTS = 0
    MINIBATCHES = 1
    ROLLOUT_ENVS = 2
    ROLLOUT_ACTIONS = 3
    EVALUATION = 4
    HELD_OUT = 5
    FLOW_SAMPLES = 6
    FLOW_WEIGHTS = 7


def generator(seed: int, stream: Stream, *position: int) -> np.random.Generator:
    """The generator of one stream, at a position such as an iteration number."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *position)))


def env_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """Seeds for `Env.reset`, small enough for any simulator."""
    return rng.integers(2**31, size=count).tolist()


def seed_global_generators(seed: int) -> None:
    """Seed Python's and NumPy's global generators, which some environments draw from."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def global_generators_seeded(seed: int) -> Iterator[None]:
    """Seed the global generators for the length of the block."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed_global_generators(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
