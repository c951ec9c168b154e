from sklearn.linear_model import RidgeClassifier

from omicsig import zerosum
from omicsig.testing import Case

QUICK = {"alphas": 10, "alpha_min_ratio": 0.01, "cv": 3}
CASES = {
    zerosum.ZeroSumClassifierCV: Case(zerosum.ZeroSumClassifierCV(**QUICK)),
    zerosum.ZeroSumRegressorCV: Case(zerosum.ZeroSumRegressorCV(**QUICK)),
    zerosum.ZeroSumCoxCV: Case(zerosum.ZeroSumCoxCV(**QUICK)),
    zerosum.ThreeZoneClassifier: Case(
        zerosum.ThreeZoneClassifier(RidgeClassifier(), target_error=0.2, unclassified=-1, cv=2),
        expected_failures={
            "check_dtype_object": "it has four classes",
            "check_classifiers_classes": "text labels need an order",
            "check_classifiers_train": "the middle zone lowers accuracy",
        },
    ),
}
