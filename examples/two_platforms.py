"""What the zero sum buys: an ordinary lasso and a zero-sum lasso, learnt on one platform and used on another.

The data is simulated. A discovery platform measures 400 proteins, at even loading. A targeted
assay measures only the panel: each protein has its own response factor there, each specimen its own loading,
and there is no proteome left to normalise by.
"""

import numpy as np
import pandas as pd

import omicsig
from omicsig.zerosum import ThreeZoneClassifier, ZeroSumRegressorCV

rng = np.random.default_rng(1)
proteins = [f"P{number:03}" for number in range(400)]
level, response = rng.normal(20, 2, 400), rng.normal(-3, 1.5, 400)
effect = np.zeros(400)
effect[:12] = [1.0] * 9 + [-0.6] * 3  # most markers go up, as is common


def specimens(prefix, count):
    """True log2 amounts, and a reference assay's score and label."""
    score = pd.Series(rng.normal(0, 1, count), index=[f"{prefix}{number}" for number in range(count)])
    amounts = level + np.outer(score, effect) + rng.normal(0, 0.6, (count, 400))
    label = pd.cut(score, [-np.inf, -0.4, 0.4, np.inf], labels=["low", "unclassified", "high"]).astype(str)
    return pd.DataFrame(amounts, score.index, proteins), pd.DataFrame({"reference": score, "label": label})


def discovery(amounts):
    return amounts + rng.normal(0, 0.15, amounts.shape)


def targeted(amounts, loading_sd):
    return amounts + response + rng.normal(0, loading_sd, (len(amounts), 1)) + rng.normal(0, 0.15, amounts.shape)


training, training_table = specimens("train", 80)
bridging, _ = specimens("bridge", 30)
patients, truth = specimens("patient", 1000)
study = omicsig.Dataset(discovery(training), training_table, target="label")
bridge_old, bridge_new = discovery(bridging), targeted(bridging, 1.0)
measured = {
    "same platform": discovery(patients),
    "same platform, uneven loading": discovery(patients) + rng.normal(0, 1.0, (len(patients), 1)),
    "new platform, no transfer": (on_assay := targeted(patients, 1.0)),
    "new platform, transferred": on_assay,
}

rows = {}
for name, zero_sum in [("lasso", False), ("zero-sum", True)]:
    model = ThreeZoneClassifier(ZeroSumRegressorCV(zero_sum=zero_sum, max_panel_size=8), reference="reference")
    omicsig.Signature(model.fit(study.X, study.y, samples=study.samples)).save(f"{name}.omicsig")

    # In the other laboratory, only the file and the bridging specimens are needed.
    signature = omicsig.Signature.load(f"{name}.omicsig")
    moved = signature.transfer(bridge_old, bridge_new[signature.features])
    for setting, values in measured.items():
        result = (moved if setting.endswith("transferred") else signature).predict(values[signature.features])
        decided = (result["predicted"] != "unclassified") & (truth["label"] != "unclassified")
        rows[setting, name] = {
            "r": result["score"].corr(truth["reference"]),
            "right label": (result["predicted"] == truth["label"]).mean(),
            "major errors": (decided & (result["predicted"] != truth["label"])).mean(),
        }

print(pd.DataFrame(rows).T.loc[list(measured)].round(2), moved, moved.bridge, sep="\n\n")
