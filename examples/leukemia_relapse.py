"""Time to relapse in acute lymphoblastic leukaemia (real data: Chiaretti et al., Blood 103:2771, 2004)."""

from sklearn.pipeline import make_pipeline

import omicsig
from omicsig.datasets import load_leukemia
from omicsig.survival import CoxPH, CoxSelector, cox, cox_screen, kaplan_meier, logrank, risk_analysis
from omicsig.zerosum import ZeroSumCoxCV

data = load_leukemia("relapse")
data = data.with_samples(data.samples.assign(bcr_abl=data.samples["mol.biol"] == "BCR/ABL"))
three_years = 1095

# What the clinic already knows. One patient's age is unknown.
print(kaplan_meier(data, "bcr_abl", cap=three_years), end="\n\n")
print(logrank(data, "bcr_abl", cap=three_years), end="\n\n")
print(cox(data, ["bcr_abl", "age", "lineage"], cap=three_years, drop_missing=True), end="\n\n")

# Each of the 12,625 probe sets, beyond BCR/ABL.
screen = cox_screen(data, ["bcr_abl"], cap=three_years)
print(screen.nsmallest(5, "p_value")[["hazard_ratio", "p_value", "q_value"]], end="\n\n")

# Panels, judged on patients that they have not seen.
for model in ZeroSumCoxCV(), make_pipeline(CoxSelector(k=5), CoxPH()):
    result = omicsig.evaluate(model, data)
    print(result, risk_analysis(result, cap=three_years, covariates=["bcr_abl"]), sep="\n\n", end="\n\n")
