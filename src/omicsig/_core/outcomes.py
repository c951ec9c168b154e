"""Checked forms of the outcomes that estimators and statistics take."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.dates import parse_times
from omicsig._core.text import listed, spelling_key

_EVENT_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0, "": np.nan}


def require_outcome(y: Any, n_samples: int) -> None:
    if y is None:
        msg = "This estimator requires y to be passed, but the target y is None."
        raise ValueError(msg)
    if len(y if hasattr(y, "__len__") else np.asarray(y)) != n_samples:
        msg = f"Found inconsistent numbers of samples: X has {n_samples} and y has {len(np.asarray(y))}."
        raise ValueError(msg)


def _one_column(y: Any, n_samples: int) -> Values:
    require_outcome(y, n_samples)
    values = y if isinstance(y, np.ndarray) and y.ndim == 1 else column_or_1d(y, warn=True)
    if (missing := pd.isna(values)).any():
        msg = (
            f"y is NaN in row {np.argmax(missing)}. Leave unlabelled samples out, "
            "or use omicsig.evaluate, which scores them and never trains on them."
        )
        raise ValueError(msg)
    return values


def encode_classes(y: Any, n_samples: int) -> tuple[Values, Ints]:
    """The sorted labels, and each sample's place among them. There must be two or more."""
    labels = _one_column(y, n_samples)
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        msg = f"y is infinite in row {np.argmax(np.isinf(labels))}."
        raise ValueError(msg)
    if labels.dtype.kind not in "Ubi":
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        msg = f"y has only one class, {listed(classes)}. A classifier needs at least two."
        raise ValueError(msg)
    return classes, codes


def read_values(y: Any, n_samples: int) -> Floats:
    """A continuous outcome."""
    values = _one_column(y, n_samples)
    try:
        values = values.astype(float)
    except ValueError as error:
        msg = f"A regression needs numbers as y ({error}). For labels, use a classifier."
        raise ValueError(msg) from None
    if np.isinf(values).any():
        msg = f"y is infinite in row {np.argmax(np.isinf(values))}."
        raise ValueError(msg)
    return values


def parse_survival(duration: pd.Series, event: pd.Series) -> pd.DataFrame:
    """Columns `duration` and `event` (1 seen, 0 censored) as floats, NaN where unknown."""
    times = parse_times(duration)
    if times.dtype.kind != "f":
        msg = f"Column {duration.name!r} holds dates. A duration is the time from the start of follow-up."
        raise ValueError(msg)
    if len(wrong := times[(times < 0) | np.isinf(times)]):
        msg = f"Column {duration.name!r} has negative or infinite times, for samples {listed(wrong.index)}."
        raise ValueError(msg)
    if event.dtype.kind not in "biuf":
        event = event.astype(object).map(lambda value: _EVENT_WORDS.get(spelling_key(value), value))
    if not (codes := set(event.dropna().unique())) <= {0, 1}:
        cause = "1/2 is ambiguous, as either may be the event" if codes <= {1, 2} else f"found {listed(codes)}"
        msg = f"Column {event.name!r} must be 1 or True for an event and 0 or False if censored; {cause}."
        raise ValueError(msg)
    return pd.DataFrame({"duration": times, "event": pd.to_numeric(event).astype(float)})


def read_survival(y: Any, n_samples: int) -> tuple[Floats, Floats]:
    """Durations and 0/1 events, from a table with columns `duration` and `event` or an array of the two."""
    require_outcome(y, n_samples)
    table = pd.DataFrame(y)
    if list(table.columns) == [0, 1]:
        table.columns = ["duration", "event"]
    if not {"duration", "event"} <= set(table.columns):
        msg = f"A survival y needs the columns 'duration' and 'event'; it has {listed(table.columns)}."
        raise ValueError(msg)
    duration, event = parse_survival(table["duration"], table["event"]).to_numpy().T
    if (unknown := np.isnan(duration + event)).any():
        msg = f"Duration or event is NaN for samples {listed(table.index[unknown])}."
        raise ValueError(msg)
    if not event.any():
        msg = "There are no events: every sample is censored, so there is nothing to learn from."
        raise ValueError(msg)
    return duration, event
