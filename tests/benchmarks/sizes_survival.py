"""The survival functions beside R's survival, statsmodels, lifelines and scikit-survival."""

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.pipeline import make_pipeline
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from sweep import BY_SAMPLES, Call, R

from omicsig import survival
from omicsig.stats import concordance

OUTCOME, HORIZONS, N_MARKERS = ["duration", "event"], [100, 200, 300], 20


def on(function, **columns):
    """A contender that takes the sample table, with more columns made from the row numbers."""

    def prepare(study):
        table = study.samples.assign(**{name: make(np.arange(len(study.y))) for name, make in columns.items()})
        return lambda: float(function(table))

    return prepare


def statsmodels_curves(table):
    fits = [SurvfuncRight(arm["duration"], arm["event"]) for _, arm in table.groupby("y")]
    tables = [(fit.quantile(0.5), fit.quantile_ci(0.5), fit.summary()) for fit in fits]
    return tables[0][0]


def lifelines_cox(table):
    from lifelines import CoxPHFitter

    return CoxPHFitter().fit(table[[*OUTCOME, "score", "age", "y"]], *OUTCOME).standard_errors_.iloc[0]


def cox(name, *, setup="", cluster="", **columns):
    fit = f"fit <- coxph(Surv(duration, event) ~ score + age + y{cluster}, samples); cox.zph(fit); sqrt(fit$var[1])"
    peers = {"R survival": R("survival", fit, setup)} | ({} if cluster else {"lifelines": on(lifelines_cox)})
    ours = on(lambda table: survival.cox(table, ["score", "age", "y"]).at["score", "se"], **columns)
    return Call(name, ours, peers, **BY_SAMPLES)


def screen(covariates=(), **options):
    def prepare(study):
        data = study.data(duration="duration", event="event")
        return lambda: float(survival.cox_screen(data, covariates, **options)["coef"].iloc[0])

    return prepare


def coxph_loop(fit, figure="coef[1]"):
    """R's bare fitting routine on each feature `x`, without the formula's overhead."""
    setup = (
        "outcome <- Surv(samples$duration, samples$event); control <- coxph.control(); age <- samples$age; "
        "fit <- function(x, y) coxph.fit(x, y, NULL, NULL, NULL, control, NULL, 'efron', NULL, FALSE)"
    )
    run = f"coef <- sapply(seq_len(p), function(j) {{x <- X[j, ]; {fit}}}); {figure}"
    return {"R coxph.fit": R("survival", run, setup)}


def selected_model(study):
    model = make_pipeline(survival.CoxSelector(k=5), survival.CoxPH())
    X, new, y = study.frame, study.frame_new, study.samples[OUTCOME]
    return lambda: concordance(*study.samples_new[OUTCOME].to_numpy().T, model.fit(X, y).predict(new))


def cox_model(study):
    X, y = study.frame.iloc[:, :10].copy(), study.samples[OUTCOME]
    return lambda: float(survival.CoxPH().fit(X, y).coef_[0])


def sksurv_model(study):
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    X, y = study.frame.iloc[:, :10].copy(), Surv.from_dataframe("event", "duration", study.samples)
    return lambda: float(CoxPHSurvivalAnalysis(ties="efron").fit(X, y).coef_[0])


def sksurv_auc(table):
    from sksurv.metrics import cumulative_dynamic_auc
    from sksurv.util import Surv

    y = Surv.from_dataframe("event", "duration", table)
    return cumulative_dynamic_auc(y, y, table["score"], HORIZONS)[0][0]


def markers(function):
    """Four visits of each patient, with a stage that rises at random."""

    def prepare(study):
        rows = np.arange(len(study.y))
        table = np.exp2(study.frame.iloc[:, :N_MARKERS])
        table = table.assign(subject=rows // 4, sampled_at=rows % 4, stage=study.y.cumsum())
        return lambda: float(function(table, list(study.names[:N_MARKERS])))

    return prepare


def follow_up(table, names):
    result = survival.marker_follow_up(table, names, stage="stage")
    return result.tests["auc"].iloc[0] if len(result.changes) else np.nan


def pandas_follow_up(table, names):
    table = table.sort_values(["subject", "sampled_at"])
    visits = table.groupby("subject")
    change, step = 100 * (table[names] / visits[names].shift() - 1), visits["stage"].diff()
    long = table.melt(["subject", "sampled_at"], names, ignore_index=False)
    long["relative"] = (table[names] / visits[names].transform("first")).to_numpy().ravel("F")
    long["percent_change"] = change.to_numpy().ravel("F")
    rose, other = change[step > 0], change[step <= 0]
    rose.median(), other.median()
    return mannwhitneyu(rose, other).statistic[0] / len(rose) / len(other)


CALLS = [
    Call(
        "`kaplan_meier`",
        on(lambda table: survival.kaplan_meier(table, "y").medians["median"].iloc[0]),
        {
            "statsmodels": on(statsmodels_curves),
            "R survival": R("survival", "summary(survfit(Surv(duration, event) ~ y, samples))$table[1, 'median']"),
        },
        **BY_SAMPLES,
    ),
    Call(
        "`logrank`",
        on(lambda table: survival.logrank(table, "y").statistic),
        {
            "statsmodels": on(lambda table: survdiff(table["duration"], table["event"], table["y"])[0]),
            "R survival": R("survival", "survdiff(Surv(duration, event) ~ y, samples)$chisq"),
        },
        **BY_SAMPLES,
    ),
    cox("`cox`"),
    cox(
        "`cox`, two samples a subject",
        setup="samples$subject <- (seq_len(n) - 1) %/% 2",
        cluster=" + cluster(subject)",
        subject=lambda rows: rows // 2,
    ),
    Call("`cox_screen`", screen(), coxph_loop("fit(matrix(x), outcome)$coefficients")),
    Call(
        "`cox_screen`, with gaps and a covariate",
        screen(["age"], drop_missing=True),
        coxph_loop("k <- !is.na(x); if (sum(k) < 5) NA else fit(cbind(x, age)[k, ], outcome[k])$coefficients[1]"),
        table="gaps",
    ),
    Call(
        "`CoxSelector` and `CoxPH` in a Pipeline",
        selected_model,
        coxph_loop(
            "one <- fit(matrix(x), outcome); one$coefficients^2 / one$var",
            "best <- order(-coef)[1:5]; risk <- fit(t(X[best, ]), outcome)$coefficients %*% X_new[best, ]; "
            "with(everyone[-seq_len(n), ], concordancefit(Surv(duration, event), -risk[1, ]))$concordance",
        ),
    ),
    Call(
        "`CoxPH`, 10 features",
        cox_model,
        {
            "R coxph": R(
                "survival", "coxph(Surv(duration, event) ~ ten, samples)$coefficients[1]", "ten <- t(X[1:10, ])"
            ),
            "scikit-survival": sksurv_model,
        },
        **BY_SAMPLES,
    ),
    Call(
        "`time_dependent_auc`",
        on(lambda table: survival.time_dependent_auc(table, "score", HORIZONS)["estimate"].iloc[0]),
        {"scikit-survival": on(sksurv_auc)},
        **BY_SAMPLES,
    ),
    Call(
        "`risk_analysis`",
        on(lambda table: survival.risk_analysis(table, covariates="age").adjusted.at["score", "coef"]),
        {
            "R survival, pROC": R(
                "survival pROC",
                "high <- samples$score >= median(samples$score); outcome <- with(samples, Surv(duration, event)); "
                "summary(survfit(outcome ~ high)); survdiff(outcome ~ high); "
                "for (t in quantile(samples$duration, 1:3 / 4)) with(samples, "
                "ci.auc(roc(controls = score[duration > t], cases = score[duration <= t & event], direction = '<'))); "
                "cox.zph(coxph(outcome ~ score, samples)); cox.zph(fit <- coxph(outcome ~ score + age, samples)); "
                "fit$coefficients[1]",
            )
        },
        **BY_SAMPLES,
    ),
    Call(
        f"`marker_follow_up`, {N_MARKERS} markers",
        markers(follow_up),
        {"pandas and SciPy": markers(pandas_follow_up)},
        **BY_SAMPLES,
    ),
]
