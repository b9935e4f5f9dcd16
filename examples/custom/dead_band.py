"""An action constraint of your own, and one that is not convex: motors with a dead band."""

import numpy as np

from tightrope.envs import Constraint


class DeadBand(Constraint):
    """The torque's norm is at least `least`, and its cap falls from `most` with the speed."""

    observed = (6, 7)  # Reacher's joint velocities

    def __init__(self, least: float, most: float) -> None:
        self.least, self.most = least, most

    def excess(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        norm = np.linalg.norm(actions, axis=1, keepdims=True)
        return np.hstack([self.least - norm, norm - self._cap(states)])

    # Optional. Without it a solver projects each infeasible action, which is far slower.
    def project(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        angle = np.arctan2(actions[:, 1], actions[:, 0])
        norm = np.linalg.norm(actions, axis=1, keepdims=True).clip(self.least, self._cap(states))
        return norm * np.column_stack([np.cos(angle), np.sin(angle)])

    def _cap(self, states: np.ndarray) -> np.ndarray:
        speed = np.linalg.norm(states, axis=1, keepdims=True)
        return self.least + (self.most - self.least) / (1 + speed / 20)
