"""From a folder of raw spectra to a saved signature that scores a new patient. The spectra are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import omicsig
from omicsig import spectra


def export(replicates, folder):
    Path(folder).mkdir(exist_ok=True)
    for one in replicates:
        np.savetxt(f"{folder}/{one.name}.txt", np.c_[one.mz, one.intensity], fmt="%.3f %d")


# What a laboratory hands over: a file for each spot, a plate map and a sample table.
study, truth = omicsig.datasets.simulate_spectra(
    n_samples=41, n_replicates=2, n_peaks=30, n_points=2500, effect=2, return_peaks=True
)
*cohort, new_patient = study.X["spectra"]
export([one for sample in cohort for one in sample], "plate")
export(new_patient, "new_patient")
spots = [(one.name, sample) for sample, replicates in study.X["spectra"][:-1].items() for one in replicates]
pd.DataFrame(spots, columns=["spectrum", "sample"]).to_csv("plate_map.csv", index=False)
study.samples[:-1].to_csv("samples.csv")

# Read, and look at the spectra.
X = spectra.by_sample(spectra.read("plate"), "plate_map.csv")
print(spectra.quality(X).query("poor")[["sample", "sum", "n_landmarks", "problem"]])
data = omicsig.Dataset(X, pd.read_csv("samples.csv", index_col="sample"), target="group", positive="case")

# Evaluate. Landmarks, peaks and the panel are all learnt inside each fold.
model = make_pipeline(spectra.PeakExtractor(snr=5), StandardScaler(), SelectKBest(k=4), LogisticRegression())
result = omicsig.evaluate(model, data)
print(result)
print("Planted markers:", truth.query("marker")["mz"].round(1).tolist())

# Save, and score the raw spectra of someone new.
omicsig.Signature(result.model).save("panel.omicsig")
new = spectra.by_sample(spectra.read("new_patient"), ["new patient"] * 2)
print(omicsig.Signature.load("panel.omicsig").predict(new))
print("Truth:", study.y.iloc[-1])
