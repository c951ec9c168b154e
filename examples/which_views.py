"""Which views do I need? And why the best cell of a grid is not the answer.

The data is simulated: genes and proteins of 36 patients, before and during treatment. Only the views from during
treatment tell responders from the others.
"""

import omicsig
from omicsig.datasets import simulate_multiomics
from omicsig.fusion import KernelFusionClassifierCV, compare_views, daemen_settings

print("Accuracy of a grid of 1,050 cells, as its best cell has it and on patients that it never saw")
print("data           best cell  nested  nested, balanced")
for name, effect in [("pure noise", 0.0), ("with markers", 1.2)]:
    data = simulate_multiomics(effect=effect)
    result = omicsig.evaluate(KernelFusionClassifierCV(**daemen_settings()), data, cv=5)
    nested = result.metrics["estimate"]
    print(f"{name:<14} {result.model.best_score_:9.2f} {nested['accuracy']:7.2f} {nested['balanced_accuracy']:17.2f}")

print()
print(compare_views(data, cv=5))
