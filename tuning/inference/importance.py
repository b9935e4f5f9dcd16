"""How much of the spread between trials each parameter explains."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor

#: Fewer trials than this say nothing about it.
FEWEST_TRIALS = 10


def importance(configs: ArrayLike, scores: ArrayLike) -> NDArray[np.float64]:
    """A share for each column of `configs`. What is missing from 1 is noise, or too few trials.

    A random forest predicts the scores' ranks. Its parameters share only the variance that it
    explains in trials that it was not fitted to, so noise gives no parameter any importance.
    """
    forest = RandomForestRegressor(100, min_samples_leaf=2, oob_score=True, random_state=0)
    forest.fit(configs, rankdata(scores))
    return forest.feature_importances_ * max(0.0, forest.oob_score_)
