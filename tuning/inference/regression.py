"""A Gaussian process for a score that is seen with noise, at several stages of training."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

type Floats = NDArray[np.float64]

#: The share of a config's true score that is a linear trend.
TREND = 0.4
#: How alike one run's luck is, a doubling of the training apart.
LUCK_PERSISTENCE = 0.4
#: The variance of the overall level, which may be anything.
LEVEL = 10.0


class Kind(NamedTuple):
    """One account of how a score behaves."""

    #: The share of a seen score that is luck.
    noise: float
    #: The share of a true score that not even a close neighbour has.
    own: float
    #: The distance over which scores change, for 4 parameters in [0, 1].
    length: float
    #: How alike true scores are, a doubling of the training apart.
    persistence: float
    log_prior: float


#: Each is fitted, and they are averaged by how well they fit. The first is usual in training, so
#: the others need clear evidence. Fitting these freely to so few trials did worse.
KINDS = (
    Kind(0.35, 0.1, 0.6, 0.85, 0.0),
    Kind(0.05, 0.03, 0.8, 0.97, -3.0),
    Kind(0.001, 0.001, 1.0, 0.999, -6.0),
)


class Seen(NamedTuple):
    """One row for each observation."""

    #: Shape (rows, features), each in [0, 1].
    configs: Floats
    #: The doublings of training that were still to come.
    stages: Floats
    values: Floats


class Belief(NamedTuple):
    """A mean and a standard deviation for each config."""

    mean: Floats
    spread: Floats
    #: The standard deviation of one seen score around the true one.
    luck: float


def predict(seen: Seen, configs: Floats, *, drift: float) -> Belief:
    """Each config's true score at the end of training.

    The values of one stage share an offset, whose variance is `drift` times that of the scores.
    """
    centre, apart = seen.values.mean(), np.abs(seen.stages[:, None] - seen.stages)
    values, count = seen.values - centre, len(seen.values)
    among, across = _Pairs(seen.configs, seen.configs), _Pairs(configs, seen.configs)
    own = 1 - TREND + TREND * _trend(configs, configs, "if,if->i")
    luck = (among.squares == 0) * LUCK_PERSISTENCE**apart
    fits = []
    for kind in KINDS:
        noise, persistence = kind.noise, kind.persistence
        offsets = drift * KINDS[0].persistence ** apart + LEVEL
        covariance = (1 - noise) * among.alike(kind) * persistence**apart + offsets + noise * luck
        linked = (1 - noise) * across.alike(kind) * persistence**seen.stages
        linked += drift * KINDS[0].persistence ** seen.stages + LEVEL
        root = np.linalg.cholesky(covariance + 1e-6 * np.eye(count))
        solved = solve_triangular(root, np.column_stack([values, linked.T]), lower=True)
        white, weights = solved[:, 0], solved[:, 1:]
        scale = max(white @ white / count, 1e-18)
        variance = scale * ((1 - noise) * own + drift + LEVEL - (weights**2).sum(axis=0))
        likelihood = kind.log_prior - count / 2 * np.log(scale) - np.log(np.diag(root)).sum()
        fits.append((likelihood, white @ weights, variance, noise * scale))
    likelihoods, means, variances, lucks = map(np.array, zip(*fits, strict=True))
    shares = np.exp(likelihoods - likelihoods.max())
    mean = np.average(means, axis=0, weights=shares)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=shares)
    spread = np.sqrt(np.maximum(variance, 1e-18))
    return Belief(centre + mean, spread, np.sqrt(np.average(lucks, weights=shares)))


class _Pairs:
    """Each of one set of configs with each of another."""

    def __init__(self, first: Floats, second: Floats) -> None:
        self.squares = cdist(first, second, "sqeuclidean") * 4 / first.shape[1]
        self._trend = TREND * _trend(first, second, "if,jf->ij")

    def alike(self, kind: Kind) -> Floats:
        """The covariance of their true scores."""
        smooth = (1 - TREND - kind.own) * np.exp(-self.squares / (2 * kind.length**2))
        return self._trend + smooth + kind.own * (self.squares == 0)


def _trend(first: Floats, second: Floats, pairing: str) -> Floats:
    """Scaled so that a uniformly drawn config has 1 with itself."""
    return np.einsum(pairing, first - 0.5, second - 0.5) * 12 / first.shape[1]
