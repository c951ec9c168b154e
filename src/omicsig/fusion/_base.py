"""What the fusion classifier and its tuned twin share: reading the views, the last fit, and prediction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints, Mask, Values
from omicsig._core.estimator import generator
from omicsig._core.inputs import columns_by_name, to_matrix
from omicsig._core.operations import Affine, Operation, Select
from omicsig._core.outcomes import encode_classes
from omicsig._core.text import listed, require_choice
from omicsig.fusion._final import fit_models, view_combinations
from omicsig.fusion._fold import Settings, Study, learn_fold
from omicsig.fusion._lssvm import LeastSquaresClassifier, weight_columns
from omicsig.fusion._operations import FusedLinear, Indicators
from omicsig.fusion._solver import read_class_weight, require_few_samples, sample_weights
from omicsig.fusion._table import Table, present_rows, read_table, require_some_view, short_names
from omicsig.preprocessing._views import add_absent_views, require_views

MAX_CONDITION = 1e14


class FusionBase(LeastSquaresClassifier):
    needs_feature_names = True
    takes_absent_views = True

    views: Any
    view_weights: Any
    integration: str
    kernel: Any
    standardize: bool
    class_weight: Any
    random_state: Any

    def _read_study(self, X: Any, y: Any, gamma: float) -> tuple[Study, Settings]:
        """Check the data and the settings. `gamma` is the largest that will be used."""
        require_few_samples(X, type(self).__name__)
        require_choice("integration", self.integration, ["intermediate", "early", "late"])
        table = read_table(X, self.views)
        require_few_samples(table.values, type(self).__name__)
        self._note_features(X, table.n_inputs)
        self.classes_, codes = encode_classes(y, len(table.values))
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
            _require_same_order(X.index, y.index)
        require_some_view(table.present, table.names, X)
        given = None if self.class_weight == "oversample" else self.class_weight
        class_weights = read_class_weight(given, self.classes_, also=", 'oversample'")
        if gamma > (limit := MAX_CONDITION / sample_weights(codes, class_weights).sum()):
            msg = (
                f"gamma={gamma:g} is too large: the kernel of {_views_text(table)} is singular, and rounding would "
                f"decide the result. With these samples, keep gamma below {limit:.0e}."
            )
            raise ValueError(msg)
        cosine, view_weights = self._read_kernels(table), self._read_view_weights(table)
        settings = Settings(len(self.classes_), self.standardize, cosine, self.integration, view_weights, class_weights)
        return Study(table, codes), settings

    def _read_kernels(self, table: Table) -> Mask:
        """Whether each view's kernel is the cosine."""
        given = self.kernel if isinstance(self.kernel, Mapping) else dict.fromkeys(table.names, self.kernel)
        require_views(given, table.names, "kernel")
        cosine = []
        for view, span in zip(table.names, table.spans, strict=True):
            require_choice("kernel", choice := given.get(view, "auto"), ["auto", "cosine", "linear"])
            clinical = view == "clinical" or (table.categories is not None and any(table.categories[span]))
            cosine.append(choice == "cosine" or (choice == "auto" and not clinical))
        return np.array(cosine)

    def _read_view_weights(self, table: Table) -> Floats | None:
        given = self.view_weights
        if isinstance(given, str):
            require_choice("view_weights", given, ["alignment", "equal"])
            return None if given == "alignment" else np.ones(len(table.names))
        if self.integration == "early":
            msg = "Early integration has one kernel for all features, so it cannot take view_weights."
            raise ValueError(msg)
        if not isinstance(given, Mapping | pd.Series):
            msg = f"view_weights must be 'alignment', 'equal' or a dict of view to weight; got {given!r}."
            raise ValueError(msg)
        require_views(given.keys(), table.names, "view_weights")
        weights = np.array([given.get(view, np.nan) for view in table.names], dtype=float)
        if wrong := [view for view, weight in zip(table.names, weights, strict=True) if not 0 < weight < np.inf]:
            msg = f"view_weights needs a weight above 0 for {listed(wrong)}. To leave a view out, use `views`."
            raise ValueError(msg)
        return weights

    def _training_set(self, study: Study, train: Ints) -> tuple[Study, Ints]:
        """The study and its training rows after any oversampling."""
        if self.class_weight != "oversample":
            return study, train
        table, codes, train = study.table.oversampled(study.codes, train, generator(self.random_state))
        return Study(table, codes), train

    def _fit_cell(self, study: Study, kept: Ints, gamma: float, settings: Settings) -> None:
        """Fit all samples at one gamma, keeping `kept` features of each view."""
        study, train = self._training_set(study, np.arange(len(study.codes)))
        table, fold = study.table, learn_fold(study, list(kept[:, None]), (train, train[:0]), settings)
        live = {view: features for view, features in enumerate(fold.features) if features is not None}
        if not live:
            msg = f"Every feature of {_views_text(table)} is constant among the training samples."
            raise ValueError(msg)
        models = view_combinations(fold.present)
        duals, intercepts, view_weights = fit_models(fold, models, gamma, settings)

        weights, squares = np.empty((len(models), kept[list(live)].sum(), duals.shape[3])), np.zeros(len(kept))
        start = 0
        for view, features in live.items():
            has, dual = fold.present[:, view].copy(), duals[view].reshape(len(train), -1)
            for block in features.blocks(train, has, 0, kept[view]):
                products = (dual.T @ block).reshape(len(models), -1, block.shape[1])
                weights[:, start : (start := start + block.shape[1])] = products.transpose(0, 2, 1)
                squares[view] += np.vdot(block, block) / has.sum()
        columns, mean, scale = (
            np.concatenate(part) for part in zip(*((f.columns, f.mean, f.scale) for f in live.values()), strict=True)
        )
        varies, early, views = scale > 0, self.integration == "early", list(live)
        unit_length = np.full(len(kept), settings.cosine.any()) if early else settings.cosine
        self._sources = table.sources[columns[varies]]
        self._categories = None if table.categories is None else table.categories[columns[varies]]
        self._scaling = Affine(mean[varies], scale[varies])
        self._fused = FusedLinear(
            views=tuple(table.names[view] for view in views),
            widths=np.array([np.count_nonzero(features.scale) for features in live.values()]),
            unit_length=unit_length[views],
            joined=early,
            models=models[:, views],
            weights=weights if varies.all() else weights[:, varies],
            intercepts=intercepts,
        )
        self._typical_lengths = np.sqrt(np.where(unit_length, squares.sum() if early else squares, 1))[views]
        self._view_weights = dict(zip(table.names, view_weights[0].tolist(), strict=True))

    @property
    def view_weights_(self) -> pd.Series:
        """Each view's share of the kernel for a sample that has them all."""
        return pd.Series(self._view_weights, name="weight").rename_axis("view")

    def prediction_operations(self) -> list[Operation]:
        if self._categories is None or not any(self._categories):
            return [Select(self._sources), self._scaling, self._fused]
        inputs, sources = np.unique(self._sources, return_inverse=True)
        return [Select(inputs), Indicators(sources, tuple(self._categories)), self._scaling, self._fused]

    def _read_new(self, X: Any, needed: Ints | None = None) -> Values:
        assert needed is not None
        if isinstance(X, pd.DataFrame) and self.input_features_ is not None:
            names = self.input_features_[needed]
            X = columns_by_name(add_absent_views(X, names), names)
        else:
            X = X if isinstance(X, pd.DataFrame) or self._categories is not None else to_matrix(X)
            if np.shape(X)[1] != self.n_features_in_:
                return super()._read_new(X)  # raises
            X = pd.DataFrame(X).take(needed, axis=1)
        return self._check_new(X, needed)

    def _check_new(self, X: pd.DataFrame, needed: Ints) -> Values:
        """The values of the `needed` inputs, after the checks that can name a sample and a feature."""
        text = np.isin(needed, [] if self._categories is None else self._sources[self._categories != ""])
        if text.any():
            values = np.where(X.isna(), np.nan, 0.0)
            values[:, ~text] = to_matrix(X.loc[:, ~text]) if not text.all() else 0
        else:
            values = to_matrix(X)
        view_of = np.empty(self.n_features_in_, dtype=np.int64)
        view_of[self._sources] = np.repeat(np.arange(len(self._fused.views)), self._fused.widths)
        places = [np.flatnonzero(view_of[needed] == view) for view in range(len(self._fused.views))]
        present = [present_rows(values[:, at], view, X, at) for view, at in zip(self._fused.views, places, strict=True)]
        require_some_view(np.column_stack(present), self._fused.views, X)
        return np.where(text, X.to_numpy(dtype=object), values) if text.any() else values

    def _check_values(self, values: Floats, X: Any) -> None:
        """NaN is checked view by view."""

    def _panel(self) -> pd.DataFrame:
        fused = self._fused
        weights = fused.weights[0] / np.repeat(self._typical_lengths, fused.widths)[:, None]
        views = np.repeat(np.array(fused.views, dtype=object), fused.widths)
        names = self._sources
        if self.input_features_ is not None:
            names = short_names(self.input_features_, tuple(self._view_weights))[self._sources]
        panel = pd.DataFrame({"view": views, "name": names, **weight_columns(weights, self.classes_)}, self._sources)
        if self._categories is not None:
            panel["category"] = self._categories
        panel = panel[np.repeat([self._view_weights[view] > 0 for view in fused.views], fused.widths)]
        panel = panel.iloc[np.argsort(-panel["weight"].abs().to_numpy(), kind="stable")]
        return panel if self._categories is None else panel[~panel.index.duplicated()]


def _views_text(table: Table) -> str:
    return "X" if table.names == ("",) else f"the view{'s' * (len(table.names) > 1)} {listed(table.names, 10)}"


def _require_same_order(rows: pd.Index, labels: pd.Index) -> None:
    if not rows.equals(labels) and rows.inferred_type == "string" and rows.isin(labels).all():
        msg = "X and y hold the same samples in different orders. Pass y.loc[X.index], or use a Dataset."
        raise ValueError(msg)
