"""An action constraint of your own, and one that is not convex: a motor with a dead band."""

import numpy as np

from tightrope.envs import Constraint


class DeadBand(Constraint):
    """The torque is at least `least` either way. While the joint is fast, it is at most `most`."""

    observed = (2,)

    def __init__(self, least: float, most: float) -> None:
        self.least, self.most = least, most

    def excess(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        size = np.abs(actions)
        return np.hstack([self.least - size, size - self._cap(states)])

    # Optional. Without it a solver projects each infeasible action, which is far slower.
    def project(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        return np.copysign(np.abs(actions).clip(self.least, self._cap(states)), actions)

    def _cap(self, states: np.ndarray) -> np.ndarray:
        return np.where(np.abs(states) > 4, self.most, self.high)
