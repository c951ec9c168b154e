"""From scores to labels."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Ints
from omicsig._core.text import listed, require_choice


@dataclass(frozen=True)
class Readout:
    """The rule that gives `predicted`.

    "score" has no labels. "cuts" divides one score among `labels`, lowest first, and `ties` says for each cut
    whether a score equal to it goes "up" or "down". "highest" and "votes" have a score per label; "votes"
    rounds them to whole votes first. Among equals the first label wins.
    """

    rule: Literal["score", "cuts", "highest", "votes"] = "score"
    labels: tuple[Any, ...] = ()
    cuts: tuple[float, ...] = ()
    ties: tuple[Literal["up", "down"], ...] = ()

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, ("score", "cuts", "highest", "votes"))
        for tie in self.ties:
            require_choice("ties", tie, ("up", "down"))
        if len(set(self.labels)) < max(len(self.labels), 0 if self.rule == "score" else 2):
            msg = f"There must be two or more different labels; got {listed(self.labels)}."
            raise ValueError(msg)
        if self.rule == "cuts" and not len(self.cuts) == len(self.ties) == len(self.labels) - 1:
            msg = f"The labels {listed(self.labels)} need a threshold between each two; got {self.cuts}."
            raise ValueError(msg)
        if np.isnan(self.cuts).any() or list(self.cuts) != sorted(self.cuts):
            msg = f"Thresholds must be numbers in rising order; got {self.cuts}."
            raise ValueError(msg)

    @property
    def per_class(self) -> bool:
        return self.rule in ("highest", "votes")

    def columns(self, stem: str) -> list[str]:
        """A name for each score."""
        return [f"{stem}_{label}" for label in self.labels] if self.per_class else [stem]

    def places(self, scores: Floats) -> Ints:
        """Each sample's place among the labels."""
        if self.per_class:
            return (scores.round() if self.rule == "votes" else scores).argmax(axis=1)
        score, cuts = scores[:, 0], zip(self.cuts, self.ties, strict=True)
        return np.sum([score >= cut if tie == "up" else score > cut for cut, tie in cuts], axis=0)

    def table(self, scores: Floats, index: pd.Index) -> pd.DataFrame:
        """Columns `score` and `predicted`; with a score per class those too, and `score` is the winner's."""
        if self.rule == "score":
            return pd.DataFrame({"score": scores[:, 0], "predicted": scores[:, 0]}, index=index)
        places = self.places(scores)
        score = scores[np.arange(len(scores)), places if self.per_class else 0]
        columns = {"score": score, "predicted": pd.Index(self.labels).take(places)}
        return pd.DataFrame(columns | dict(zip(self.columns("score"), scores.T, strict=True)), index=index)

    def describe(self, number_format: str = ".4g") -> str:
        if self.rule == "score":
            return "the score itself"
        if self.per_class:
            return f"whichever of {', '.join(map(str, self.labels))} scores highest"
        tests = [
            f"{label} if score {'<' if tie == 'up' else '<='} {cut:{number_format}}"
            for label, cut, tie in zip(self.labels, self.cuts, self.ties, strict=False)
        ]
        return ", else ".join([*tests, str(self.labels[-1])])
