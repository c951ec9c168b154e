"""Matching controls to cases, and showing how alike the two are."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints
from omicsig._core.estimator import generator
from omicsig._core.subjects import encode_groups
from omicsig._core.summary import Summarised, Summary
from omicsig._core.text import counted, listed, require_choice
from omicsig.dataset import Dataset
from omicsig.validation._covariates import Names, as_names, read_covariate
from omicsig.validation._design._pairing import pair_up

Caliper = float | Mapping[Hashable, float] | None
_USUAL_CALIPER = 0.2


@dataclass(frozen=True, repr=False)
class Matching(Summarised):
    """Cases and the controls matched to them. Print it for the balance.

    Attributes
    ----------
    data : Dataset
        All samples of the matched subjects.
    pairs : DataFrame
        A row for each `case` and `control`, as subject ids.
    unmatched : list
        The subjects that were left out, unlabelled ones included.
    balance : DataFrame
        The `balance_table` `before` and `after`, both on the standard deviations from before.
    """

    data: Dataset
    pairs: pd.DataFrame
    unmatched: list[Any]
    balance: pd.DataFrame

    def _summary(self) -> Summary:
        matched = f"{counted(self.pairs['case'].nunique(), 'case')} with {counted(len(self.pairs), 'control')}"
        title = f"Matching: {matched}; {counted(len(self.unmatched), 'subject')} left out"
        return Summary(title, tables=[("Balance", self.balance)])


def balance_table(data: Dataset, on: Names | None = None) -> pd.DataFrame:
    """Compare cases with controls on clinical columns, by default the `covariates`. Each subject counts once.

    Returns
    -------
    DataFrame
        A row for each numeric column and each category: the mean or share in `cases` and in `controls`, and `smd`,
        their difference in pooled standard deviations. Within 0.1 of zero is usually called balanced.

    Examples
    --------
    >>> from omicsig.datasets import simulate_counts
    >>> balance_table(simulate_counts(n_genes=50, age_gap=10), ["age", "sex"]).index.tolist()
    ['age', 'sex: female', 'sex: male']
    """
    subjects = Subjects(data, on)
    return subjects.balance(np.arange(len(subjects.ids)))


def match_controls(
    data: Dataset, on: Names | None = None, *, caliper: Caliper = 0.2, ratio: int = 1, random_state: Any = 0
) -> Matching:
    """Keep the cases that have a like control, and those controls. No measurement is read.

    Subjects are matched without replacement, all at once, for the least sum of squared differences. Leaving a case
    out costs as much as a pair at the caliper, so a few more pairs are not bought by making many others worse.
    Past about 2,000 cases and as many controls of the same categories, the closest pairs are taken first instead.

    Parameters
    ----------
    data : Dataset
        A study with two classes, of which the positive one is the cases.
    on : list of str, optional
        Columns of the sample table; by default the `covariates`. Categories must be equal. A subject with several
        samples has their mean. A missing value is an error. Add "cohort" to keep each pair within one cohort.
    caliper : float, dict or None, default=0.2
        The largest difference in each numeric column: in pooled standard deviations, or by column in its own unit,
        such as `{"age": 3}`. None sets no limit.
    ratio : int, default=1
        Controls for each case. A case that cannot get them all is left out.
    random_state : int, default=0
        Decides between equally good controls.

    Returns
    -------
    Matching

    Examples
    --------
    >>> from omicsig.datasets import simulate_counts
    >>> matching = match_controls(simulate_counts(n_genes=50, age_gap=10), ["age"], caliper={"age": 2})
    >>> bool(matching.balance.loc["age", ("after", "smd")] < 0.1 < matching.balance.loc["age", ("before", "smd")])
    True
    """
    subjects = Subjects(data, on)
    cases, controls = subjects.match(np.flatnonzero(subjects.is_case), caliper, ratio, random_state)
    if not len(cases):
        ranges = "; ".join(
            f"{name!r} runs from {column[subjects.is_case].min():g} to {column[subjects.is_case].max():g} in cases, "
            f"and from {column[~subjects.is_case].min():g} to {column[~subjects.is_case].max():g} in controls"
            for name, column in zip(subjects.columns, subjects.values.T, strict=True)
            if name in subjects.numeric
        )
        msg = (
            f"No case has {counted(ratio, 'control')} within the caliper of {caliper} on {listed(subjects.names)}"
            f"{ranges and ': '}{ranges}. Widen the caliper, or match on fewer columns. If cases and controls do not "
            "overlap, the study cannot tell the class from these columns."
        )
        raise ValueError(msg)
    kept = np.union1d(cases, controls)
    balance = {"before": subjects.balance(np.arange(len(subjects.ids))), "after": subjects.balance(kept)}
    matched = data.groups.isin(subjects.ids[kept]).to_numpy()
    return Matching(
        data=data.subset(matched),
        pairs=pd.DataFrame({"case": subjects.ids[cases], "control": subjects.ids[controls]}),
        unmatched=data.groups[~matched].unique().tolist(),
        balance=pd.concat(balance, axis=1),
    )


class Subjects:
    """The labelled subjects of a case-control study, with some columns as numbers."""

    def __init__(self, data: Dataset, on: Names | None) -> None:
        positive = require_two_classes(data)
        self.names = as_names(on) or list(data.roles.covariates)
        if not self.names:
            msg = "Name the columns to compare, as in on=['age', 'sex'], or give the Dataset covariates."
            raise ValueError(msg)
        labelled = data.labelled.to_numpy()
        samples = data.samples if labelled.all() else data.samples[labelled]
        subject, self.ids = np.arange(len(samples)), samples.index
        if data.roles.subject is not None:
            subject, self.ids = pd.factorize(samples[data.roles.subject])
        n_samples = np.bincount(subject)

        def by_subject(values: Any) -> Floats:
            return np.bincount(subject, values) / n_samples

        case_share = by_subject(samples[data.roles.target].isin([positive]))
        if len(both := self.ids[case_share % 1 > 0]):
            msg = f"Subjects {listed(both)} are both case and control. Keep the samples of one class for each."
            raise ValueError(msg)
        self.is_case, self.numeric, columns = case_share == 1, [], {}
        for name in self.names:
            column = read_covariate(samples, name)
            if column.dtype.kind == "f":
                self.numeric.append(str(name))
                columns[str(name)] = by_subject(column)
            else:
                codes, labels = column.array.codes, column.array.categories
                columns |= {f"{name}: {label}": by_subject(codes == code) for code, label in enumerate(labels)}
        self.columns, self.values = pd.Index(columns, name="covariate"), np.array(list(columns.values())).T
        # Sorted, as rounding that depends on the order of rows would decide between equally good pairs.
        sides = [np.sort(self.values.T.compress(side, 1)) for side in (self.is_case, ~self.is_case) if side.sum() > 1]
        self.deviation = np.sqrt(np.mean([side.var(axis=1, ddof=1) for side in sides] or [0 * self.values[0]], axis=0))

    def balance(self, rows: Ints) -> pd.DataFrame:
        sides = (rows.compress(self.is_case[rows] == side) for side in (False, True))
        controls, cases = (self.values.T.take(side, axis=1).mean(axis=1) for side in sides)
        with np.errstate(divide="ignore", invalid="ignore"):
            smd = np.where(np.isclose(cases, controls, 1e-12, 0), 0.0, (cases - controls) / self.deviation)
        return pd.DataFrame({"cases": cases, "controls": controls, "smd": smd}, self.columns)

    def match(self, cases: Ints, caliper: Caliper, ratio: int, random_state: Any) -> tuple[Ints, Ints]:
        """Pairs of one of `cases` and a control, as two arrays of positions."""
        if not isinstance(ratio, int | np.integer) or ratio < 1:
            msg = f"ratio is the number of controls for each case, 1 or more; got {ratio!r}."
            raise ValueError(msg)
        rng, by_id = generator(random_state), self._by_id  # so that the order of the file changes nothing
        sides = by_id[np.isin(by_id, cases)], by_id[~self.is_case[by_id]]
        rows = np.concatenate([rng.permutation(side) for side in sides])
        case, control = pair_up(self.values[rows], self.is_case[rows], self._limits(caliper), self.deviation, ratio)
        order = np.argsort(np.argsort(by_id)[rows[case]], kind="stable")
        return rows[case[order]], rows[control[order]]

    @cached_property
    def _by_id(self) -> Ints:
        return np.argsort(encode_groups(self.ids, len(self.ids))[0])

    def _limits(self, caliper: Caliper) -> Floats:
        """The largest difference in each column of `values`."""
        in_units = {str(name): limit for name, limit in caliper.items()} if isinstance(caliper, Mapping) else {}
        for name in in_units:
            require_choice("A key of caliper", name, self.numeric)
        deviations = _USUAL_CALIPER if isinstance(caliper, Mapping) else caliper
        if deviations is not None and deviations > 1:
            msg = f"caliper={caliper} standard deviations is too wide. For years, pass {{'age': {caliper}}}."
            raise ValueError(msg)
        limits = np.zeros(len(self.columns))
        for place in self.columns.get_indexer(self.numeric):
            usual = np.inf if deviations is None else deviations * self.deviation[place]
            limits[place] = in_units.get(self.columns[place], usual)
        if not (limits >= 0).all():
            msg = f"A caliper cannot be negative or missing; got {caliper}."
            raise ValueError(msg)
        return limits


def require_two_classes(data: Dataset) -> Any:
    """The label of the cases. Raises unless there are both cases and controls."""
    if not isinstance(data, Dataset) or len(classes := data.classes) != 2 or not set(classes) <= set(data.y.unique()):
        msg = (
            "This needs a Dataset with both cases and controls. Name them with target= and positive=, and with "
            "negative= if there are more than two labels."
        )
        raise ValueError(msg)
    return classes[1]
