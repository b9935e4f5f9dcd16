"""Tasks with a cost, one at a time or in batches. Imports neither torch nor Ray."""

from tightrope.envs.batching.vector import BatchedEnv
from tightrope.envs.errors import EnvError
from tightrope.envs.registry import TASKS, make, make_vec

__all__ = ["TASKS", "BatchedEnv", "EnvError", "make", "make_vec"]
