"""A simulated case-control study of read counts."""

import numpy as np
import pandas as pd

from omicsig.dataset import Dataset

_AGE_SD = 10.0


def simulate_counts(
    n_subjects: int = 120,
    n_genes: int = 2000,
    *,
    n_informative: int = 60,
    effect: float = 0.5,
    age_gap: float = 0.0,
    age_effect: float = 0.5,
    depth_ratio: float = 1.0,
    n_classes: int = 2,
    samples_per_subject: int = 1,
    random_state: int = 0,
    cohort: int = 0,
) -> Dataset:
    """Simulate RNA-seq counts of controls and cases, in which age and depth can be confounded with the class.

    Counts are negative binomial, with about 500 reads a gene. A fifth of the genes follow age. They are not the
    genes that follow the disease, so with `effect=0` whatever tells the classes apart is confounding.

    Parameters
    ----------
    n_subjects, n_genes : int
        The size of the study. Classes are equal in size.
    n_informative : int, default=60
        How many genes each disease changes, half of them up and half down. At most half of all genes.
    effect : float, default=0.5
        Their log2 fold change in stage IV. Stages I to III have 40%, 60% and 80% of it.
    age_gap : float, default=0
        How many years older the cases are. Age has a standard deviation of 10 within a class.
    age_effect : float, default=0.5
        The typical log2 fold change per decade of a gene that follows age.
    depth_ratio : float, default=1
        How many times deeper the cases were sequenced.
    n_classes : int, default=2
        Two give the labels "control" and "cancer"; more give "control", "cancer 1", "cancer 2" and so on.
    samples_per_subject : int, default=1
        A subject's samples share half of their biological variance.
    random_state : int, default=0
        Fixes the genes: their abundance, and which follow the disease or age.
    cohort : int, default=0
        Another number draws other subjects for the same genes.

    Returns
    -------
    Dataset
        The sample table has `group`, `subject`, `age`, `sex`, `smoking`, `site` and, for cases, `stage`. The
        feature table marks the genes that are `informative` and those that are `age_related`.

    Examples
    --------
    >>> data = simulate_counts(age_gap=15)
    >>> data.X.shape, data.classes
    ((120, 2000), ('control', 'cancer'))
    """
    if n_classes < 2 or n_subjects < n_classes or min(n_genes, samples_per_subject) < 1 or depth_ratio <= 0:
        msg = (
            "A study needs two or more classes, a subject for each, a gene, a sample a subject and a depth above zero."
        )
        raise ValueError(msg)
    genes = np.random.default_rng([random_state, 0])
    abundance = np.exp(genes.normal(5.5, 1.2, n_genes))
    dispersion = (0.1 + 2 / abundance) * np.exp(genes.normal(0, 0.3, n_genes))
    order, n_aged = genes.permutation(n_genes), n_genes // 5
    per_decade = np.zeros(n_genes)
    per_decade[order[:n_aged]] = age_effect * genes.choice([-1, 1], n_aged) * genes.uniform(0.5, 1.5, n_aged)
    direction = np.zeros((n_classes, n_genes))
    for disease in direction[1:]:
        changed = genes.choice(order[n_aged:], min(n_informative, n_genes // 2), replace=False)
        disease[changed] = np.resize([1, -1], len(changed))

    rng = np.random.default_rng([random_state, 1, cohort])
    group = rng.permutation(n_subjects) % n_classes
    is_case, stage = group > 0, rng.integers(4, size=n_subjects)
    age = np.round(rng.normal(58 + age_gap * (is_case - 0.5), _AGE_SD).clip(18, 100))
    log_change = effect * (0.4 + 0.2 * stage[:, None]) * direction[group] + np.outer((age - 58) / 10, per_decade)
    level = abundance * 2**log_change * rng.gamma(2 / dispersion, dispersion / 2, log_change.shape)
    subject = np.repeat(np.arange(n_subjects), samples_per_subject)
    depth = np.exp(rng.normal(0, 0.5, len(subject))) * depth_ratio ** is_case[subject]
    noise = rng.gamma(2 / dispersion, dispersion / 2, (len(subject), n_genes))
    counts = rng.poisson(level[subject] * noise * depth[:, None])

    diseases = ["cancer"] if n_classes == 2 else [f"cancer {k}" for k in range(1, n_classes)]
    subjects = pd.DataFrame(
        {
            "group": np.array(["control", *diseases], dtype=object)[group],
            "subject": [f"C{cohort}P{i + 1:03}" for i in range(n_subjects)],
            "age": age,
            "sex": rng.choice(["female", "male"], n_subjects),
            "smoking": rng.choice(["never", "former", "current"], n_subjects),
            "site": rng.choice(["A", "B"], n_subjects),
            "stage": np.array([None, "I", "II", "III", "IV"], dtype=object)[is_case * (stage + 1)],
        }
    )
    ids = pd.Index([f"C{cohort}S{i + 1:03}" for i in range(len(subject))], name="sample")
    names = pd.Index([f"gene{j + 1:04}" for j in range(n_genes)], name="gene")
    truth = {"informative": (effect * direction).any(axis=0), "age_related": per_decade != 0}
    return Dataset(
        pd.DataFrame(counts, index=ids, columns=names),
        subjects.iloc[subject].set_axis(ids),
        features=pd.DataFrame(truth, index=names),
        target="group",
        positive="cancer" if n_classes == 2 else None,
        subject="subject",
        notes=["Simulated data."],
    )
