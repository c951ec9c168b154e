"""The out-of-bag AUC on noise when each patient gives four samples.

python tests/benchmarks/study_forest.py
"""

import numpy as np

from omicsig.forest import BalancedForestClassifier
from omicsig.stats import roc_auc

rng, subject = np.random.default_rng(0), np.arange(120) // 4
studies = [rng.normal(size=(30, 20))[subject] + rng.normal(size=(120, 20)) for _ in range(1000)]
print("| Draws | Mean out-of-bag AUC | Standard error |\n|---|--:|--:|")
for name, groups in [("by subject", subject), ("by sample", None)]:
    forests = (BalancedForestClassifier(500).fit(X, subject % 2, groups=groups) for X in studies)
    areas = [roc_auc(subject % 2, forest.oob_decision_function_[:, 1]).estimate for forest in forests]
    print(f"| {name} | {np.mean(areas):.3f} | {np.std(areas) / np.sqrt(len(areas)):.3f} |")
