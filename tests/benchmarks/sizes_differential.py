"""The per-feature tests beside limma, edgeR, SciPy and scikit-learn.

The figure is the sum of the log p-values, or how many of the 20 features that differ are among the best 20.
"""

import numpy as np
from scipy.stats import mannwhitneyu, rankdata
from sklearn.feature_selection import SelectKBest
from sweep import Call, R

from omicsig.differential import CountTestSelector, DifferentialSelector, count_test, moderated_t, rank_sum
from omicsig.rankprod import RankProductSelector, rank_product


def found(p_values):
    return int((np.argsort(np.asarray(p_values))[:20] < 20).sum())


def sum_of_logs(p_values):
    return float(np.nansum(np.log(p_values + 1e-300)))


def table(test, figure=sum_of_logs, **roles):
    def prepare(study):
        data = study.data(target="y", **roles)
        return lambda: figure(test(data)["p_value"].to_numpy())

    return prepare


def selector(step):
    return lambda study: lambda: int(step.fit(study.X, study.y).get_support()[:20].sum())


def limma(terms):
    fit = f"eBayes(lmFit(X, model.matrix(~ {terms}, samples)))"
    return R("limma", f"sum(log(topTable({fit}, 'y', Inf, sort.by = 'none')$P.Value + 1e-300), na.rm = TRUE)")


def mann_whitney(study):
    cases, controls = study.X[study.y == 1], study.X[study.y == 0]
    return lambda: sum_of_logs(mannwhitneyu(cases, controls).pvalue)


def log_rank_products(X, y):
    """Up and down, from every pair of a case and a control, with no test. RankProd takes far longer."""
    logs, controls = np.zeros((2, X.shape[1])), X[y == 0]
    for case in X[y == 1]:
        for some in np.array_split(controls, 1 + controls.size // 2**22):
            ranks = rankdata(case - some, axis=1)
            logs += np.log(X.shape[1] + 1 - ranks).sum(axis=0), np.log(ranks).sum(axis=0)
    return logs


def by_hand(study):
    return lambda: found(log_rank_products(study.X, study.y).min(axis=0))


EDGER = R(
    "edgeR",
    "design <- model.matrix(~ y); fit <- glmFit(estimateDisp(calcNormFactors(DGEList(X)), design), design);"
    "sum(order(glmLRT(fit)$table$PValue)[1:20] <= 20)",
)
CALLS = [
    Call("`moderated_t`", table(moderated_t), {"limma": limma("y")}),
    Call(
        "`moderated_t` with gaps, batches and age",
        table(moderated_t, batch="batch", covariates=["age"]),
        {"limma": limma("batch + age + y")},
        table="gaps",
    ),
    Call("`rank_sum`", table(rank_sum), {"SciPy": mann_whitney}),
    Call("`DifferentialSelector`", selector(DifferentialSelector(20)), {"SelectKBest": selector(SelectKBest(k=20))}),
    Call("`rank_product`", table(rank_product, found), {"SciPy on each pair": by_hand}),
    Call("`RankProductSelector`", selector(RankProductSelector(20)), {"SciPy on each pair": by_hand}),
    Call("`count_test`", table(count_test, found), {"edgeR": EDGER}, table="counts"),
    Call("`CountTestSelector`", selector(CountTestSelector(20)), {"edgeR": EDGER}, table="counts"),
]
