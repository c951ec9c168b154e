"""The zero-sum estimators beside glmnet. The figure is the AUC, correlation or concordance on new samples."""

import numpy as np
from sweep import Call, R

from omicsig import zerosum
from omicsig.stats import concordance


def classifier(model):
    return lambda study: lambda: study.auc(model.fit(study.X, study.y).decision_function(study.X_new))


def regressor(model):
    def call(study):
        predicted = model.fit(study.X, study.samples["level"]).predict(study.X_new)
        return np.corrcoef(predicted, study.samples_new["level"])[0, 1]

    return lambda study: lambda: call(study)


def cox(model):
    def call(study):
        risk = model.fit(study.X, study.samples[["duration", "event"]]).predict(study.X_new)
        return concordance(study.samples_new["duration"], study.samples_new["event"], risk)

    return lambda study: lambda: call(study)


def path(study):
    def call():
        coef = zerosum.zero_sum_path(study.X, study.y, family="binomial", alpha_min_ratio=0.05).coef_at(-1)
        return study.auc(study.X_new @ coef)

    return call


def three_zones(study):
    model = zerosum.ThreeZoneClassifier(zerosum.ZeroSumClassifier(), target_error=0.1)
    return lambda: study.auc(model.fit(study.X, study.y).score_samples(study.X_new))


def glmnet(run):
    setup = """X <- t(X); X_new <- t(X_new); new <- everyone[-seq_len(n), ]
    tuned <- function(y, family) {
      predict(cv.glmnet(X, y, family = family, standardize = FALSE), X_new, s = "lambda.min")
    }
    ends <- Surv(samples$duration, samples$event)
    c_index <- function(risk) concordance(Surv(new$duration, new$event) ~ c(risk), reverse = TRUE)$concordance
    short_path <- function(X, y, X_new, steps, ratio, family = "binomial") {
      fit <- glmnet(X, y, family, standardize = FALSE, nlambda = steps, lambda.min.ratio = ratio)
      predict(fit, X_new)[, length(fit$lambda)]
    }"""
    return {"glmnet": R("glmnet survival", run, setup)}


CALLS = [
    Call("`ZeroSumClassifierCV`", classifier(zerosum.ZeroSumClassifierCV()), glmnet("auc(tuned(y, 'binomial'))")),
    Call(
        "`ZeroSumRegressorCV`",
        regressor(zerosum.ZeroSumRegressorCV()),
        glmnet("cor(tuned(samples$level, 'gaussian'), new$level)"),
    ),
    Call("`ZeroSumCoxCV`", cox(zerosum.ZeroSumCoxCV()), glmnet("c_index(tuned(ends, 'cox'))")),
    Call(
        "`ZeroSumRegressor`",
        regressor(zerosum.ZeroSumRegressor()),
        glmnet("cor(short_path(X, samples$level, X_new, 5, 0.1, 'gaussian'), new$level)"),
    ),
    Call("`ZeroSumCox`", cox(zerosum.ZeroSumCox()), glmnet("c_index(short_path(X, ends, X_new, 5, 0.1, 'cox'))")),
    Call(
        "`ZeroSumClassifier`", classifier(zerosum.ZeroSumClassifier()), glmnet("auc(short_path(X, y, X_new, 5, 0.1))")
    ),
    Call("`zero_sum_path`, down to 5%", path, glmnet("auc(short_path(X, y, X_new, 100, 0.05))")),
    Call(
        "`ThreeZoneClassifier`",
        three_zones,
        glmnet(
            "for (k in 0:4) { held <- seq_len(n) %% 5 == k; short_path(X[!held, ], y[!held], X[held, ], 5, 0.1) };"
            "auc(short_path(X, y, X_new, 5, 0.1))"
        ),
    ),
]
