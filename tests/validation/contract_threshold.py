from sklearn.linear_model import RidgeClassifier

from omicsig.testing import Case
from omicsig.validation import ThresholdClassifier

CASES = {
    ThresholdClassifier: Case(
        ThresholdClassifier(RidgeClassifier(), sensitivity=0.9, cv=2),
        expected_failures=dict.fromkeys(
            [
                "check_estimators_dtypes",
                "check_classifier_data_not_an_array",
                "check_classifiers_classes",
                "check_fit2d_1feature",
            ],
            "labels other than 0 and 1 need `positive`",
        ),
    )
}
