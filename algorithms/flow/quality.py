"""How well a flow covers the feasible set, on samples that it was not trained on."""

import numpy as np

from tightrope.algorithms.errors import require_finite
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.flow.samplers.choice import Pairs, sample_pairs
from tightrope.algorithms.maths.arrays import like
from tightrope.algorithms.maths.seeding import Stream, generator
from tightrope.envs.constraints.base import Constraint, Floats

SCORES = (
    "flow_log_likelihood",
    "flow_accuracy",
    "flow_recall",
    "flow_harmonic_mean",
    "flow_face_accuracy",
)
SAMPLES = 20_000


class Exam:
    """Fixed samples. They depend on the set and the seed alone, so every flow gets the same."""

    def __init__(self, pairs: Pairs, constraint: Constraint, rng: np.random.Generator) -> None:
        self.pairs = pairs
        count = len(pairs.states)
        self._spread = dequantised(pairs.actions, constraint, rng)
        self._latents = rng.uniform(-1, 1, (constraint.free, count))
        self._on_faces = self._latents.copy()
        faces = rng.integers(constraint.free, size=count), np.arange(count)
        self._on_faces[faces] = np.copysign(1, self._on_faces[faces])

    @classmethod
    def of(cls, constraint: Constraint, seed: int, *, held_out: bool = False) -> Exam:
        """The seed's samples. `held_out` gives a second, separate set."""
        rng = generator(seed, Stream.HELD_OUT if held_out else Stream.EVALUATION)
        return cls(sample_pairs(constraint, SAMPLES, rng), constraint, rng)

    def scores(self, flow: Flow) -> dict[str, float]:
        """Accuracy is the share of latents that give a feasible action. Recall is the share of
        feasible actions that come from a latent in the cube."""
        states, actions = self.pairs
        accuracy, on_faces = (self._accuracy(flow, own) for own in (self._latents, self._on_faces))
        recall = float((np.abs(flow.pull(actions, states)[0]).max(axis=0) <= 1).mean())
        harmonic_mean = 2 * accuracy * recall / (accuracy + recall or 1)
        log_likelihood = float(flow.pull(self._spread, states)[1].mean())
        require_finite(flows_likelihood=log_likelihood)
        values = log_likelihood, accuracy, recall, harmonic_mean, on_faces
        return dict(zip(SCORES, values, strict=True))

    def _accuracy(self, flow: Flow, latents: Floats) -> float:
        actions = flow.actions(like(latents, flow.couplings.weights), self.pairs.states)
        return float((flow.constraint.violation(actions, self.pairs.states) == 0).mean())


def dequantised(actions: Floats, constraint: Constraint, rng: np.random.Generator) -> Floats:
    """Whole-number actions spread over all that rounds to them, so that they have a density."""
    if not constraint.integer:
        return actions
    leading = actions[:, : constraint.free]
    return constraint.complete(leading + rng.uniform(-0.5, 0.5, leading.shape))
