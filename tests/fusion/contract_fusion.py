from sklearn.preprocessing import StandardScaler

from omicsig import Dataset
from omicsig.fusion import KernelFusionClassifier, KernelFusionClassifierCV, LSSVMClassifier
from omicsig.preprocessing import (
    RMA,
    DetectionFilter,
    DetectionLimits,
    LogTransformer,
    PerView,
    ProbesToGenes,
    QuantileNormalizer,
    TimeDifference,
    VarianceFilter,
)
from omicsig.testing import Case


def replaced(data, X):
    return Dataset(X, data.samples, **vars(data.roles))


def two_views(data):
    X = data.X
    return replaced(data, {"a": X.iloc[:, ::2], "b": X.iloc[:, 1::2].set_axis(X.columns[::2], axis=1)})


def raw(data):
    return replaced(data, 2 ** ((data.X - 20) / 8))


def probes(data):
    return replaced(data, raw(data).X.set_axis([str(place) for place in range(data.X.shape[1])], axis=1))


PAIRS = {place: f"set{place // 2}" for place in range(200)}

CASES = {
    LSSVMClassifier: Case(LSSVMClassifier(kernel="linear")),
    KernelFusionClassifier: Case(KernelFusionClassifier(n_features=8), two_views),
    KernelFusionClassifierCV: Case(KernelFusionClassifierCV(cv=2, n_features=[4, "all"]), two_views),
    PerView: Case(PerView(StandardScaler()), two_views),
    TimeDifference: Case(TimeDifference({"change": ("a", "b")}), two_views),
    VarianceFilter: Case(VarianceFilter(fraction=0.8)),
    DetectionFilter: Case(DetectionFilter()),
    DetectionLimits: Case(DetectionLimits(), raw),
    LogTransformer: Case(LogTransformer(offset=1), raw),
    QuantileNormalizer: Case(QuantileNormalizer()),
    ProbesToGenes: Case(ProbesToGenes(PAIRS), probes),
    RMA: Case(RMA(PAIRS, background=False), probes),
}
