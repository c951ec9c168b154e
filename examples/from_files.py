"""From a MaxQuant export and a clinical sheet to an evaluated, saved panel.

The study is simulated, and first written out as the two files that a laboratory would hand over.
"""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import omicsig
from omicsig.preprocessing import intensity_pipeline
from omicsig.zerosum import ZeroSumClassifierCV


def write_the_laboratorys_files():
    study = omicsig.datasets.simulate_study(n_subjects=40, n_features=150, samples_per_subject=2, effect=1.5)
    ids = [f"{number:03}" for number in range(1, len(study) + 1)]

    lfq = (2 ** (study.X + 12)).where(study.X > 6, 0).round().set_axis(ids)
    lfq.loc["QC_pool"] = lfq.mean().round()
    groups = lfq.T.add_prefix("LFQ intensity ")
    groups["Potential contaminant"] = np.where(np.arange(len(groups)) >= 145, "+", "")
    groups.to_csv("proteinGroups.txt", sep="\t", index_label="Protein IDs")

    diagnosis = study.y.map({"case": "AD", "control": "control"})
    sheet = pd.DataFrame({"Tube": ids, "Patient": study.groups, "Diagnosis": diagnosis})
    sheet.sample(frac=1, random_state=0).to_csv("clinical.csv", sep=";", index=False)


write_the_laboratorys_files()

data = omicsig.io.read(
    "proteinGroups.txt",
    samples="clinical.csv",
    target="diagnosis",
    positive="AD",
    subject="patient",
    unmatched="drop",  # the pooled quality control is not in the sheet
)
print(data)

model = make_pipeline(intensity_pipeline(normalize=None), ZeroSumClassifierCV(max_panel_size=6))
result = omicsig.evaluate(model, data, cv=5)
print(result)

omicsig.io.write(result.scores, "scores.csv")
omicsig.Signature(result.model).save("panel.omicsig")
