"""The figures beside scikit-learn's displays, lifelines or matplotlib by hand. Each is laid out and drawn as pixels.

Figures that show a few dozen marks of a finished result are timed at one size.
"""

import lifelines
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import ndimage, signal
from scipy.cluster import hierarchy
from scipy.special import expit, ndtr
from sizes_results import MODELS, ROLES, centroids, outcomes, scored, selected, whole
from sizes_spectra import given
from sklearn.calibration import CalibrationDisplay
from sklearn.decomposition import PCA
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay
from sklearn.preprocessing import scale
from sweep import BY_SAMPLES, SIZES, Call

import omicsig
from omicsig import plot, spectra, survival, validation
from omicsig.stats import q_values
from omicsig.swarm import particle_swarm
from omicsig.zerosum import ZeroSumClassifierCV


def drawn(prepare, draw):
    def contender(study):
        given = prepare(study)

        def call():
            figure = Figure(figsize=(4.6, 3.9), layout="constrained")
            draw(given, ax=figure.add_subplot())
            FigureCanvasAgg(figure).draw()
            return ""

        return call

    return contender


def data_of(study):
    return study.data(**ROLES)


def tests_of(study):
    z = (2 * study.y - 1) @ (study.X - study.X.mean(axis=0)) / len(study.y) ** 0.5
    return pd.DataFrame(
        {"effect": z, "p_value": 2 * ndtr(-abs(z)), "q_value": q_values(2 * ndtr(-abs(z)))}, study.names
    )


def visits(study):
    """Five samples of each subject."""
    samples = study.samples.assign(subject=study.samples.groupby("y").cumcount() // 5 * 2 + study.y)
    data = scored(study).data.with_samples(samples, subject="subject", sampled_at="duration")
    return omicsig.evaluate(scored(study).estimator, data, cv=2)


def two_scores(study):
    return study.samples["level"], study.samples["score"]


def pca_by_hand(study, ax):
    variable = study.X[:, np.argsort(-study.X.var(axis=0))[:2000]]
    x, y = PCA(2, random_state=0).fit_transform(scale(variable, copy=False)).T
    ax.legend(*ax.scatter(x, y, 8, study.y).legend_elements())


def heatmap_by_hand(study, ax):
    values = scale(study.X[:1000, :20])
    rows, tree = hierarchy.leaves_list(hierarchy.linkage(values.T, "ward")), hierarchy.linkage(values, "ward")
    columns = hierarchy.dendrogram(tree, no_labels=True, ax=ax.inset_axes((0, 1, 1, 0.15)))["leaves"]
    ax.figure.colorbar(ax.imshow(values[columns].T[rows], aspect="auto", interpolation="nearest"))
    ax.set_yticks(range(20), study.names[rows])


def volcano_by_hand(table, ax):
    for found, rows in table.groupby(table["q_value"] <= 0.05):
        ax.scatter(rows["effect"], -np.log10(rows["p_value"] + 1e-300), 8, label=str(found))
    for name, row in table.query("q_value <= 0.05").nsmallest(8, "p_value").iterrows():
        ax.annotate(name, (row["effect"], -np.log10(row["p_value"] + 1e-300)))
    ax.legend(loc="upper center")


def scores_by_hand(given, ax):
    y, score = given
    for label in (0, 1):
        ax.scatter(score[y == label], np.random.default_rng(0).normal(label, 0.1, sum(y == label)), 8, label=label)
    ax.legend(loc="upper left")


def agreement_by_hand(given, ax):
    x, y = given
    ax.scatter(x, y, 8, label=f"r = {x.corr(y):.2f}")
    ax.scatter(x, 0 * x + y.min(), c=x > 0, marker="|")
    ax.scatter(0 * y + x.min(), y, c=y > 0, marker="_")
    ax.legend(loc="upper left")


def visits_by_hand(result, ax):
    table = result.data.samples.assign(score=result.scores["score"]).sort_values("duration")
    lines = table.set_index(["subject", table.groupby("subject").cumcount()])[["duration", "score"]].unstack()[:300]
    ax.plot(lines["duration"].T, lines["score"].T, color="grey")
    ax.legend(*ax.scatter(table["duration"], table["score"], 8, table["y"]).legend_elements(), loc="upper left")


def curves_by_lifelines(study):
    groups = study.samples.groupby("y")
    return [lifelines.KaplanMeierFitter().fit(rows["duration"], rows["event"], label=str(y)) for y, rows in groups]


def draw_lifelines(fitters, ax):
    for fitter in fitters:
        fitter.plot_survival_function(ax=ax, show_censors=True)
    lifelines.plotting.add_at_risk_counts(*fitters, ax=ax, fig=ax.figure, rows_to_show=["At risk"])


def tuned(study):
    return ZeroSumClassifierCV().fit(study.frame, study.y)


def first_spectrum(study):
    return given(study, "raw")[0]


def spectrum_by_hand(raw, ax):
    ax.plot(raw.mz, raw.intensity, label="spectrum")
    ax.plot(raw.mz, ndimage.minimum_filter1d(raw.intensity, 51), label="baseline")
    tops = signal.find_peaks(raw.intensity, height=2 * np.median(raw.intensity), distance=21)[0]
    ax.plot(raw.mz[tops], raw.intensity[tops], "v", label="peaks")
    for top in tops[np.argsort(raw.intensity[tops])[-8:]]:
        ax.annotate(f"{raw.mz[top]:.0f}", (raw.mz[top], raw.intensity[top]))
    ax.legend(loc="upper right")


def call(name, prepare, peers, draw=None, **where):
    return Call(f"`plot.{name}`", drawn(prepare, draw or getattr(plot, name)), peers, **where or BY_SAMPLES)


def display(kind, change=lambda score: score):
    return {"scikit-learn": drawn(outcomes, lambda given, ax: kind.from_predictions(given[0], change(given[1]), ax=ax))}


CALLS = [
    call("roc", scored, display(RocCurveDisplay)),
    call("calibration", scored, display(CalibrationDisplay, expit)),
    call("confusion", scored, display(ConfusionMatrixDisplay, lambda score: score > 0)),
    call("net_benefit", scored, {}, lambda result, ax: plot.net_benefit(result, 0.1, ax=ax)),
    *(
        call(name, prepare, {}, sizes=SIZES[:1])
        for name, prepare in {
            "panel": scored,
            "frequencies": selected,
            "permutation_null": lambda study: scored(study, permutations=99, early_stop=False),
            "comparison": lambda study: omicsig.compare(MODELS, study.data(), cv=3),
            "panel_size": lambda study: validation.panel_size_curve(centroids(study), [5, 20]),
            "learning_curve": lambda study: validation.learning_curve(centroids(study)),
            "swarm_progress": lambda study: particle_swarm(lambda x: x * x, {"x": (-1, 1)}),
        }.items()
    ),
    call("cv_curve", tuned, {}, sizes=SIZES[:2]),
    call("regularization_path", tuned, {}, sizes=SIZES[:2]),
    call(
        "spectrum",
        first_spectrum,
        {"SciPy": drawn(first_spectrum, spectrum_by_hand)},
        sizes=(*SIZES[:2], SIZES[4]),
    ),
    call("spectra_quality", lambda study: spectra.quality(given(study, "raw")), {}, sizes=(SIZES[0], *SIZES[2:4])),
    call("scores", scored, {"matplotlib": drawn(outcomes, scores_by_hand)}),
    call("scores_over_time", visits, {"matplotlib": drawn(visits, visits_by_hand)}),
    call(
        "agreement",
        two_scores,
        {"matplotlib": drawn(two_scores, agreement_by_hand)},
        lambda given, ax: plot.agreement(*given, thresholds=[0], ax=ax),
    ),
    call(
        "kaplan_meier",
        lambda study: survival.kaplan_meier(study.samples, "y"),
        {"lifelines": drawn(curves_by_lifelines, draw_lifelines)},
    ),
    call("volcano", tests_of, {"matplotlib": drawn(tests_of, volcano_by_hand)}, sizes=SIZES),
    call("pca", data_of, {"scikit-learn": drawn(whole, pca_by_hand)}, sizes=SIZES),
    call(
        "heatmap",
        data_of,
        {"SciPy": drawn(whole, heatmap_by_hand)},
        lambda data, ax: plot.heatmap(data, data.X.columns[:20], ax=ax),
        sizes=SIZES,
    ),
]
