import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from skcopula import CopulaGAM, DistributionalGAM, Linear
from skcopula._record.table import read_table


class OneResponse(DistributionalGAM):
    """The checks call ``score_samples`` without a response."""

    def score_samples(self, X, y=None):
        return super().score_samples(X, self.predict(X) if y is None else y)


class TwoResponses(CopulaGAM):
    """Makes a second response from the covariates, row by row."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, pair(X, y), sample_weight)

    def score_samples(self, X, y=None):
        return super().score_samples(X, self.predict(X) if y is None else pair(X, y))


def pair(X, y):
    noise = np.cos(1000 * np.nansum(read_table(X).values, axis=1))
    return None if y is None else np.column_stack([np.asarray(y), noise])[:, [0, -1]]


def expected_failures(estimator):
    if isinstance(estimator, TwoResponses):
        return {}
    return {
        "check_estimators_empty_data_messages": "X may have no columns",
        "check_supervised_y_2d": "a table of one column is a response like any other",
    }


# Many checks make the response an exact function of X, so that no maximum exists.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:.*rows are too few for")
@parametrize_with_checks(
    [
        OneResponse(terms=[Linear(0)]),
        OneResponse(),
        TwoResponses(DistributionalGAM(terms=[Linear(0)]), DistributionalGAM()),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)
