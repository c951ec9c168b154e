"""scikit-learn's fitted transformers as operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from omicsig._core.operations import (
    Affine,
    Branches,
    Clip,
    Impute,
    Linear,
    Log,
    OneHot,
    Operation,
    Select,
    UnitNorm,
)
from omicsig._core.text import plain

_LOGS = {np.log: Log(np.e), np.log2: Log(2.0), np.log10: Log(10.0), np.log1p: Log(np.e, 1.0)}


class UnsupportedSetting(Exception):
    """Why a step of a known class has no form as operations."""


def floats(values: Any) -> Any:
    return np.array(values.toarray() if hasattr(values, "toarray") else values, dtype=np.float64)


def _scaler(centre: Any, spread: Any) -> list[Operation]:
    return [Affine(0.0 if centre is None else floats(centre), 1.0 if spread is None else 1 / floats(spread))]


def _min_max(step: Any) -> list[Operation]:
    clip = [Clip(*map(float, step.feature_range))] if step.clip else []
    return [Affine(0.0, floats(step.scale_), floats(step.min_)), *clip]


def _max_abs(step: Any) -> list[Operation]:
    return [*_scaler(None, step.scale_), *([Clip(-1.0, 1.0)] if step.clip else [])]


def _simple_imputer(step: Any) -> list[Operation]:
    if step.add_indicator or step.missing_values == step.missing_values:
        raise UnsupportedSetting("only missing_values=nan with add_indicator=False can be saved")
    try:
        fill = floats(step.statistics_)
    except ValueError:
        raise UnsupportedSetting("it fills in text, and only numbers can be saved") from None
    kept = np.flatnonzero(~np.isnan(fill))
    return [Select(kept), Impute(fill[kept])]


def _function(step: Any) -> list[Operation]:
    if step.func is None:
        return []
    if step.kw_args or not isinstance(step.func, np.ufunc) or step.func not in _LOGS:
        raise UnsupportedSetting("a file holds no code, so func must be np.log, np.log2, np.log10 or np.log1p")
    return [_LOGS[step.func]]


def _pca(step: Any) -> list[Operation]:
    weights = floats(step.components_.T)
    if step.whiten:
        spread = np.sqrt(step.explained_variance_)
        weights /= np.maximum(spread, np.finfo(spread.dtype).eps)
    return [Linear(weights, -step.mean_ @ weights)]


def _one_hot(step: Any) -> list[Operation]:
    if step.min_frequency is not None or step.max_categories is not None:
        raise UnsupportedSetting("categories pooled by min_frequency or max_categories cannot be saved")
    chains, widths = [], []
    for column, categories in enumerate(step.categories_):
        dropped = None if step.drop_idx_ is None else step.drop_idx_[column]
        kept = np.flatnonzero(np.arange(len(categories)) != dropped)
        encoder = OneHot(tuple(map(plain, categories)), strict=step.handle_unknown == "error")
        chains.append((Select(np.array([column])), encoder, Select(kept)))
        widths.append(len(kept))
    return [Branches(tuple(chains), tuple(widths))]


TRANSFORMERS: dict[str, Callable[[Any], list[Operation]]] = {
    "StandardScaler": lambda step: _scaler(step.mean_ if step.with_mean else None, step.scale_),
    "RobustScaler": lambda step: _scaler(step.center_, step.scale_),
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": _max_abs,
    "Normalizer": lambda step: [UnitNorm({"l1": 1.0, "l2": 2.0, "max": np.inf}[step.norm])],
    "SimpleImputer": _simple_imputer,
    "FunctionTransformer": _function,
    "OneHotEncoder": _one_hot,
    "PCA": _pca,
    "TruncatedSVD": lambda step: [Linear(floats(step.components_.T), np.zeros(len(step.components_)))],
}
