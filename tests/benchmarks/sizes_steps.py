"""The preprocessing steps, fitted on a DataFrame and applied to it. The figure is a mean over some of the result."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sweep import Call, R

from omicsig import preprocessing as steps

PROBES_PER_SET, COLUMNS_PER_GROUP = 10, 4


def figure(result):
    last = result.iloc[-3:].to_numpy() if isinstance(result, pd.DataFrame) else result[-3:]
    return float(np.nanmean(last))


def in_r(packages, code, setup=""):
    return R(packages, f"x <- X; {code}; mean(x[, ncol(x) - 0:2], na.rm = TRUE)", setup)


def as_it_is(study):
    return study.frame


def timed(function, table=as_it_is):
    """Time `function` on the table that `table` makes of the study."""

    def contender(study):
        X = table(study)
        return lambda: figure(function(X))

    return contender


def fitted(step, table=as_it_is):
    return timed(step.fit_transform, table)


def by_hand(function, table=as_it_is):
    return {"NumPy": timed(lambda X: function(X.to_numpy()), table)}


# Protein tables


def pandas_medians(logs):
    return logs.sub((logs - logs.median()).median(axis=1), axis=0)


def pandas_pipeline(raw):
    logs = np.log2(raw.where(raw > 0))
    logs = pandas_medians(logs.loc[:, logs.notna().mean() >= 0.2])
    return np.where(logs.isna(), logs.min(), logs)


R_MEDIANS = "x <- sweep(x, 2, colMedians(x - rowMedians(x, na.rm = TRUE), na.rm = TRUE))"
R_PIPELINE = f"""x[x <= 0] <- NA; x <- log2(x); x <- x[rowMeans(!is.na(x)) >= 0.2, ]; {R_MEDIANS}
    gaps <- which(is.na(x)); x[gaps] <- rowMins(x, na.rm = TRUE)[(gaps - 1) %% nrow(x) + 1]"""


def detected(study):
    return study.frame.dropna(axis=1, how="all")


def scale_to_total(X):
    sums = np.nansum(X, axis=1, keepdims=True)
    return X * (np.median(sums) / sums)


def with_batch(study):
    table = study.frame
    table["batch"] = study.samples["batch"]
    return table


def combaters(table):
    from combaters import combat

    return combat(np.ascontiguousarray(table.iloc[:, :-1]), pd.factorize(table["batch"])[0])["adjusted"]


def groups_of(study, size):
    return pd.Series([f"g{column // size}" for column in range(len(study.names))], study.names)


def grouped(step, size, table=as_it_is):
    return lambda study: fitted(step(groups_of(study, size)), table)(study)


def pandas_grouped(summary, **options):
    def contender(study):
        groups = groups_of(study, COLUMNS_PER_GROUP)
        return timed(lambda X: X.T.groupby(groups, sort=False).agg(summary, **options).T)(study)

    return {"pandas": contender}


def long_table(study):
    n, p = study.X.shape
    columns = {"protein": groups_of(study, COLUMNS_PER_GROUP), "ion": study.names}
    texts = {"run": study.samples.index.to_numpy().repeat(p)} | {name: np.tile(ids, n) for name, ids in columns.items()}
    texts = {name: pd.Series(ids, dtype=object, copy=False) for name, ids in texts.items()}
    return pd.DataFrame({**texts, "area": study.X.ravel()}, copy=False)


def our_sums(long):
    return steps.sum_to_proteins(long, sample="run", protein="protein", fragment="ion", intensity="area")


def pandas_sums(long):
    assert not long.duplicated(["run", "protein", "ion"]).any()
    return long.groupby(["run", "protein"], sort=False)["area"].sum(min_count=1).unstack(sort=False)


PROTEINS = [
    Call(
        "`intensity_pipeline`",
        fitted(steps.intensity_pipeline()),
        {"pandas": timed(pandas_pipeline), "matrixStats": in_r("matrixStats", R_PIPELINE)},
        "raw",
    ),
    Call("`LogIntensity`", fitted(steps.LogIntensity()), by_hand(lambda X: np.log2(np.where(X > 0, X, np.nan))), "raw"),
    Call(
        "`LogTransformer`",
        fitted(steps.LogTransformer()),
        {"scikit-learn": fitted(FunctionTransformer(np.log2))},
        "raw",
    ),
    Call(
        "`DetectionFilter`",
        fitted(steps.DetectionFilter()),
        by_hand(lambda X: X[:, (X > 0).mean(axis=0) >= 0.2]),
        "raw",
    ),
    Call(
        "`DetectionLimits`",
        fitted(steps.DetectionLimits(), detected),
        by_hand(lambda X: np.where(X > 0, X, np.nanmin(np.where(X > 0, X, np.nan), axis=0) / 2), detected),
        "raw",
    ),
    Call("`TotalSumNormalizer`", fitted(steps.TotalSumNormalizer()), by_hand(scale_to_total), "raw"),
    Call(
        "`MedianNormalizer`",
        fitted(steps.MedianNormalizer()),
        {"pandas": timed(pandas_medians), "matrixStats": in_r("matrixStats", R_MEDIANS)},
        "gaps",
    ),
    Call(
        "`LowValueImputer`",
        fitted(steps.LowValueImputer(), detected),
        by_hand(lambda X: np.where(np.isnan(X), np.nanmin(X, axis=0), X), detected),
        "gaps",
    ),
    Call(
        "`ComBat`",
        fitted(steps.ComBat("batch"), with_batch),
        {"combaters": timed(combaters, with_batch)},  # sva is slower
    ),
    Call("`ProteinSum`", grouped(steps.ProteinSum, COLUMNS_PER_GROUP), pandas_grouped("sum", min_count=1), "raw"),
    Call("`sum_to_proteins`", timed(our_sums, long_table), {"pandas": timed(pandas_sums, long_table)}, "raw"),
]


# Arrays and views


def qnorm(X):
    from qnorm import quantile_normalize

    return quantile_normalize(X.to_numpy(), axis=0)


def most_variable(X):
    return X[:, np.sort(np.argsort(-X.var(axis=0))[: X.shape[1] // 4])]


def intensities(study):
    return np.exp2(study.frame)


R_RMA = f"""sets <- (seq_len(nrow(x)) - 1) %/% {PROBES_PER_SET}
    x <- subColSummarizeMedianpolishLog(normalize.quantiles(rma.background.correct(x)), sets)"""


def two_views(study):
    half = study.names[: len(study.names) // 2]
    table = study.frame
    table.columns = ("before:" + half).append("after:" + half)
    return table


def column_transformer(*parts, **options):
    return make_column_transformer(*parts, verbose_feature_names_out=False, **options).set_output(transform="pandas")


def scikit_learn_views(X):
    half = X.shape[1] // 2
    parts = (VarianceThreshold(), slice(half)), (StandardScaler(), slice(half, None))
    return column_transformer(*parts).fit_transform(X)


def pandas_difference(X):
    before, after = (X.loc[:, X.columns.str.startswith(view)] for view in ("before:", "after:"))
    change = after.to_numpy() - before.to_numpy()
    return pd.concat([X, pd.DataFrame(change, X.index, after.columns.str.replace("after:", "change:"))], axis=1)


ARRAYS = [
    Call(
        "`QuantileNormalizer`",
        fitted(steps.QuantileNormalizer()),
        {"qnorm": timed(qnorm)},  # preprocessCore is slower
    ),
    Call(
        "`RMA`",
        grouped(steps.RMA, PROBES_PER_SET, intensities),
        {"preprocessCore": in_r("preprocessCore", R_RMA, "X <- 2^X")},
    ),
    Call("`ProbesToGenes`", grouped(steps.ProbesToGenes, COLUMNS_PER_GROUP), pandas_grouped("median")),
    Call("`VarianceFilter`", fitted(steps.VarianceFilter()), by_hand(most_variable)),
    Call(
        "`PerView`",
        fitted(steps.PerView({"before": steps.VarianceFilter(fraction=1), "after": StandardScaler()}), two_views),
        {"scikit-learn": timed(scikit_learn_views, two_views)},
    ),
    Call(
        "`AllBut`",
        fitted(steps.AllBut(["f0"], StandardScaler())),
        {"scikit-learn": fitted(column_transformer((StandardScaler(), slice(1, None)), remainder="passthrough"))},
    ),
    Call(
        "`TimeDifference`",
        fitted(steps.TimeDifference({"change": ("before", "after")}), two_views),
        {"pandas": timed(pandas_difference, two_views)},
    ),
]


# Read counts


def uneven_depths(study):
    """Libraries of very different depths, so that most genes are stable."""
    return study.frame.mul(np.resize([1, 2, 4, 8, 16], len(study.X)), axis=0)


def ruvg(counts):
    centred = counts - counts.mean(axis=0)
    depth = centred.sum(axis=1)
    stable = depth @ centred > 0.8 * np.linalg.norm(centred, axis=0) * np.linalg.norm(depth)
    logged = np.log1p(counts)
    factors = PCA(3, random_state=0).fit_transform(logged[:, stable])
    factors /= np.linalg.norm(factors, axis=0)
    return np.maximum(np.expm1(logged - factors @ (factors.T @ logged)).round(), 0)


def numpy_quality(counts):
    """Against the median of all libraries, which is less work than against that of the others."""
    counts = counts[:, (counts >= 30).mean(axis=0) >= 0.1]
    depth = counts.sum(axis=1)
    logged = np.log2(1e6 * (counts / depth[:, None] + 2 / depth.mean()))
    typical, centred = np.median(logged, axis=0), logged - logged.mean(axis=1, keepdims=True)
    typical -= typical.mean()
    correlation = centred @ typical / np.linalg.norm(centred, axis=1) / np.linalg.norm(typical)
    return np.column_stack([(counts > 0).sum(axis=1), correlation, np.median(logged, axis=1)])


def with_near_copies(study):
    """Every hundredth feature nearly repeats its neighbour."""
    X = study.X.copy()
    X[:, 1::100] = X[:, ::100] + 0.3 * X[:, 1::100]
    return pd.DataFrame(X, study.samples.index, study.names, copy=False)


def find_correlation(X):
    r = np.abs(np.corrcoef(X, rowvar=False))
    totals = r.sum(axis=0)
    first, second = np.nonzero(r > 0.9)
    return np.delete(X, first[totals[first] > totals[second]], axis=1)


COUNTS = [
    Call(
        "`CountFilter`",
        fitted(steps.CountFilter()),
        by_hand(lambda X: X[:, (X >= 30).mean(axis=0) >= 0.1]),
        "counts",
    ),
    Call(
        "`TMMNormalizer`",
        fitted(steps.TMMNormalizer()),
        {"edgeR": in_r("edgeR", "x <- cpm(x, colSums(x) * calcNormFactors(x), log = TRUE)")},
        "counts",
    ),
    Call("`RUV`", fitted(steps.RUV(remove="all"), uneven_depths), by_hand(ruvg, uneven_depths), "counts"),
    Call("`sample_quality`", timed(lambda X: steps.sample_quality(X).iloc[:, 1:4]), by_hand(numpy_quality), "counts"),
    Call(
        "`CorrelationFilter`",
        fitted(steps.CorrelationFilter(), with_near_copies),
        by_hand(find_correlation, with_near_copies),
    ),
]

CALLS = PROTEINS + ARRAYS + COUNTS
