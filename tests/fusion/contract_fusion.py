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
    return replaced(data, (1000 * raw(data).X).set_axis([str(place) for place in range(data.X.shape[1])], axis=1))


PAIRS = {place: f"set{place // 2}" for place in range(200)}
ON_BARE_ARRAYS = """
check_dict_unchanged check_dont_overwrite_parameters check_dtype_object check_estimators_dtypes
check_estimators_fit_returns_self check_estimators_overwrite_params check_estimators_pickle
check_f_contiguous_array_estimator check_fit2d_1feature check_fit2d_1sample check_fit2d_predict1d
check_fit_check_is_fitted check_fit_idempotent check_fit_score_takes_y check_methods_sample_order_invariance
check_methods_subset_invariance check_n_features_in check_n_features_in_after_fitting check_pipeline_consistency
check_positive_only_tag_during_fit check_readonly_memmap_input check_transformer_data_not_an_array
check_transformer_general check_transformer_preserve_dtypes
"""
NEEDS_VIEWS = dict.fromkeys(ON_BARE_ARRAYS.split(), "It pairs columns by name, and the check gives it none.")

CASES = {
    LSSVMClassifier: Case(LSSVMClassifier(kernel="linear")),
    KernelFusionClassifier: Case(KernelFusionClassifier(n_features=8), two_views),
    KernelFusionClassifierCV: Case(KernelFusionClassifierCV(cv=2, n_features=[4, "all"]), two_views),
    PerView: Case(PerView(StandardScaler()), two_views),
    TimeDifference: Case(TimeDifference({"change": ("a", "b")}), two_views, NEEDS_VIEWS),
    VarianceFilter: Case(VarianceFilter(fraction=0.8)),
    DetectionFilter: Case(DetectionFilter()),
    DetectionLimits: Case(DetectionLimits(), raw),
    LogTransformer: Case(LogTransformer(offset=1), raw),
    QuantileNormalizer: Case(QuantileNormalizer()),
    ProbesToGenes: Case(ProbesToGenes(PAIRS), probes),
    RMA: Case(RMA(PAIRS, background=False), probes),
}
