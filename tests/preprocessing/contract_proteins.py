import numpy as np

from omicsig import Dataset
from omicsig.datasets import simulate_study
from omicsig.preprocessing import AllBut, ComBat, LogIntensity, LowValueImputer, ProteinSum, TotalSumNormalizer
from omicsig.testing import Case


def with_table(data, X):
    return Dataset(X, data.samples).with_samples(**vars(data.roles))


def raw(data):
    return with_table(data, 2 ** (data.X - 10))


def with_gaps(data):
    return with_table(data, data.X.where(data.X > 6))


def with_plate(data):
    plate = np.floor(data.X.iloc[:, -1] * 1000) % 2
    return with_table(data, data.X.add(3 * plate, axis=0).assign(plate=plate.map({0: "first", 1: "second"})))


names = simulate_study(10, 500).X.columns
PROTEINS = {column: f"protein{place % 20}" for place, name in enumerate(names) for column in (place, name)}

CASES = {
    AllBut: Case(AllBut([-1], LowValueImputer())),
    ComBat: Case(
        ComBat(-1),
        with_plate,
        {
            "check_dtype_object": "text among the values is a ValueError that names the cell, not a TypeError",
            "check_estimators_pickle": "it puts NaN in the batch column",
        },
    ),
    LogIntensity: Case(LogIntensity(), raw),
    LowValueImputer: Case(LowValueImputer(), with_gaps),
    ProteinSum: Case(ProteinSum(PROTEINS, top=2), raw),
    TotalSumNormalizer: Case(TotalSumNormalizer(), raw),
}
