from dataclasses import asdict

import numpy as np

from omicsig import Dataset
from omicsig.differential import CountTestSelector
from omicsig.preprocessing import RUV, CorrelationFilter, CountFilter, TMMNormalizer
from omicsig.swarm import SwarmSVMClassifier
from omicsig.testing import Case


def as_counts(data):
    return Dataset(np.round(2 ** (data.X / 2)) + 1, data.samples, **asdict(data.roles))


EMPTY = dict.fromkeys(["check_estimators_dtypes", "check_fit2d_1feature"], "a row of zeros is an empty library")
FEW_READS = {"check_estimators_nan_inf": "no gene has the five reads that a dispersion needs"}
CASES = {
    CountFilter: Case(CountFilter(min_count=0), as_counts, EMPTY),
    TMMNormalizer: Case(TMMNormalizer(), as_counts, EMPTY),
    RUV: Case(RUV(depth_correlation=0), as_counts, EMPTY),
    CorrelationFilter: Case(CorrelationFilter()),
    CountTestSelector: Case(CountTestSelector(10), as_counts, EMPTY),
    SwarmSVMClassifier: Case(SwarmSVMClassifier(2, 1, cv=2, min_count=0, n_jobs=1), as_counts, EMPTY | FEW_READS),
}
