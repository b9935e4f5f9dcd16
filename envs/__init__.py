"""Tasks with a cost or an action constraint, alone or batched. Imports neither torch nor Ray."""

from tightrope.envs.batching.vector import BatchedEnv
from tightrope.envs.catalogue import TASKS
from tightrope.envs.constraints.base import Constraint
from tightrope.envs.errors import EnvError
from tightrope.envs.registry import make, make_vec

__all__ = ["TASKS", "BatchedEnv", "Constraint", "EnvError", "make", "make_vec"]
