"""Saying where a fit failed, and what to do about it."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from omicsig._core.inputs import name_cell, refuse_text
from omicsig.validation._study import Study

NO_FEATURES = "Found array with 0 feature(s)"
_ADVICE = {
    "pos_label=1 is not a valid": "Name the class in the search's scoring: make_scorer(f1_score, pos_label=...).",
    "'groups'": (
        "scikit-learn cannot pass the subjects to only some members of a stack, or of a grid that swaps a step. "
        "Use omicsig.compare to choose between models, or VotingClassifier to combine them."
    ),
    NO_FEATURES: "A selector kept no feature. Within a search, select by number, as SelectKBest does.",
}


def explained(error: Exception, what: str, model: Any, study: Study) -> Exception:
    kind = next((kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind)), RuntimeError)
    return kind(f"{what} failed in {_failed_step(error, model)}: {error}\n{_advice(str(error), study)}".strip())


def _failed_step(error: BaseException, model: Any) -> str:
    """The innermost estimator at work when the error was raised, and its name in its Pipeline."""
    step, pipelines, trace = model, [], error.__traceback__
    while trace is not None:
        owner = trace.tb_frame.f_locals.get("self")
        if isinstance(owner, Pipeline):
            pipelines.append(owner)
        elif hasattr(owner, "get_params"):
            step = owner
        trace = trace.tb_next
    names = [name for pipeline in pipelines for name, part in pipeline.steps if type(part) is type(step)]
    return f"step {names[-1]!r} ({type(step).__name__})" if names else type(step).__name__


def _advice(message: str, study: Study) -> str:
    """What scikit-learn's errors leave out: where in the data the cause lies, or the way out."""
    if "could not convert string" in message or "array element with a sequence" in message:
        try:
            for _, column in study.frame.select_dtypes(exclude="number").items():
                refuse_text(column)
        except ValueError as named:
            return str(named)
    for words, find in (("X contains NaN", np.isnan), ("X contains infinity", np.isinf)):
        if words in message and study.matrix is not None and (found := find(study.matrix)).any():
            return f"The first is {name_cell(study.frame, *np.argwhere(found)[0])}."
    return next((advice for words, advice in _ADVICE.items() if words in message), "")
