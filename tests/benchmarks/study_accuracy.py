"""The models' figures on new samples beside their peers', over many small simulated studies. One is mostly luck.

python tests/benchmarks/study_accuracy.py [STUDIES]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import sizes_forest
import sizes_fusion
import sizes_zerosum
from sweep import SIZES, R, Study, measure

NAMES = "`ZeroSumClassifierCV`", "`ZeroSumRegressorCV`", "`ZeroSumCoxCV`", "`ForestPanelClassifier`"
NAMES += "`BalancedForestClassifier`", "`KernelFusionClassifierCV`, two views"


def figure(contender, study):
    """A model that keeps no feature has no correlation, which counts as 0."""
    found = measure(contender, study, 60).figure if isinstance(contender, R) else contender(study)()
    return np.nan_to_num(float("nan" if found == "NA" else found))


warnings.simplefilter("ignore")
calls = {call.name: call for suite in (sizes_zerosum, sizes_forest, sizes_fusion) for call in suite.CALLS}
print("| Model | Peer | Ours | The peer's | Difference | Its standard error |\n|---|---|--:|--:|--:|--:|")
for name in NAMES:
    tool, peer = list(calls[name].peers.items())[-1]
    with tempfile.TemporaryDirectory() as folder:
        studies = (Study(*SIZES[0], "log", Path(folder), seed) for seed in range(int([*sys.argv, 30][1])))
        ours, theirs = np.transpose([(figure(calls[name].ours, study), figure(peer, study)) for study in studies])
    gap = f"{(ours - theirs).mean():+.3f} | {(ours - theirs).std(ddof=1) / len(ours) ** 0.5:.3f}"
    print(f"| {name} | {tool} | {ours.mean():.3f} | {theirs.mean():.3f} | {gap} |", flush=True)
