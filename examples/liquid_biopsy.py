"""From raw read counts to a locked signature that is validated on an untouched cohort. The data are simulated."""

from omicsig import Signature, validate
from omicsig.datasets import simulate_counts
from omicsig.preprocessing import sample_quality
from omicsig.swarm import SwarmSVMClassifier
from omicsig.validation import match_controls, split_cohorts, subgroup_metrics, train

# Cases are eight years older than controls, and were sequenced deeper.
data = simulate_counts(n_subjects=300, n_genes=1000, effect=0.4, age_gap=8, depth_ratio=1.5)

# Set the validation cohort aside before anything is learnt.
cohorts = split_cohorts(data, stratify="site")
print(cohorts, end="\n\n")

development = cohorts.development.subset(sample_quality(cohorts.development)["passed"])
matching = match_controls(development, ["age", "sex"], caliper={"age": 3})
print(matching, end="\n\n")

# The default of 100 particles and 10 rounds takes a few seconds more.
model = train(SwarmSVMClassifier(n_particles=20, n_rounds=3, confounders=["age"], max_panel_size=100), matching.data)
print(model.best_params_, end="\n\n")
Signature(model).save("liquid_biopsy.omicsig")

# From here on nothing is fitted: the file is all that another laboratory needs.
signature = Signature.load("liquid_biopsy.omicsig")
validation = cohorts.validation.subset(sample_quality(cohorts.validation, development)["passed"])
result = validate(signature, validation)
print(result, end="\n\n")
print(subgroup_metrics(result, "stage", match_on="age", caliper={"age": 3}, metrics=["auc"]).round(2))
