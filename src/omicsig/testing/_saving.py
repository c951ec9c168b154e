"""The check that a model survives being saved."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal

from omicsig._core.warnings import muted
from omicsig.signature import Signature
from omicsig.testing._case import Case
from omicsig.validation import train, validate

# The samples and scores travel as pickles, between two processes of ours and in a private folder.
_SCORE_ALL = """
import pathlib, sys, pandas, omicsig
for path in pathlib.Path(sys.argv[1]).glob("*.omicsig"):
    scores = omicsig.Signature.load(path).predict(pandas.read_pickle(path.with_suffix(".samples")))
    scores.to_pickle(path.with_suffix(".scores"))
"""


def check_saving(*cases: Case) -> None:
    """Each model's `Signature`, loaded in a fresh process and given only its `features`, scores as the model does."""
    with tempfile.TemporaryDirectory() as folder, muted():
        expected = {}
        for number, case in enumerate(cases):
            data, path = case.study(40, effect=2.0), Path(folder, f"{type(case.estimator).__name__}-{number}")
            model, new = train(case.model(), data.subset(data.X.index[:30])), data.subset(data.X.index[30:])
            signature = Signature(model)
            signature.save(path.with_suffix(".omicsig"))
            new.X[signature.features[::-1]].to_pickle(path.with_suffix(".samples"))
            expected[path] = validate(model, new).scores
        scoring = subprocess.run([sys.executable, "-c", _SCORE_ALL, folder], capture_output=True, text=True)
        assert not scoring.returncode, scoring.stderr
        for path, scores in expected.items():
            assert_frame_equal(
                pd.read_pickle(path.with_suffix(".scores"))[scores.columns],
                scores,
                check_dtype=False,
                rtol=1e-7,
                atol=1e-9,
                obj=path.name,
            )
