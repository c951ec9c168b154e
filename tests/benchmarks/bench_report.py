"""Writing the leukaemia report, at its own size and with ten times the samples. No peer writes such a report."""

from harness import Job, python


def jobs(folder):
    yield Job("HTML report, leukaemia 79 x 12,625", python(report, folder, 1), {})
    yield Job("HTML report, 790 x 12,625 (leukaemia with simulated noise)", python(report, folder, 10), {})


def report(folder, copies):
    import time

    import numpy as np
    import pandas as pd

    import omicsig
    from omicsig.zerosum import ZeroSumClassifierCV

    data = omicsig.datasets.load_leukemia()
    if copies > 1:
        X, samples = (pd.concat([table] * copies, ignore_index=True) for table in (data.X, data.samples))
        X += np.random.default_rng(0).normal(0, 0.7, X.shape)
        data = omicsig.Dataset(X, samples, target="mol.biol", positive="BCR/ABL")
    model = ZeroSumClassifierCV(max_panel_size=None if copies == 1 else 50)
    result = omicsig.evaluate(model, data, cv=None if copies == 1 else 5, n_jobs=1)
    start = time.process_time()  # a first call, with its imports, as a user meets it
    path = omicsig.write_report(result, f"{folder}/report.html", n_jobs=1)
    return time.process_time() - start, f"{path.stat().st_size / 1e6:.2f} MB"
