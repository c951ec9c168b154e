"""What an object shows of itself, in a terminal and in a notebook."""

from dataclasses import dataclass, field
from html import escape

import pandas as pd


@dataclass
class Summary:
    """A title, labelled lines, and then tables."""

    title: str
    lines: list[tuple[str, str]] = field(default_factory=list)
    tables: list[tuple[str, pd.DataFrame]] = field(default_factory=list)

    def add(self, label: str, text: str) -> None:
        self.lines.append((label, text))

    def text(self) -> str:
        width = max((len(label) for label, _ in self.lines), default=0)
        parts = [self.title, *(f"  {label:<{width}}  {text}" for label, text in self.lines)]
        for heading, table in self.tables:
            parts += ["", heading, table.to_string(float_format=_number, index_names=False)]
        return "\n".join(parts)

    def html(self) -> str:
        left = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {left}>{escape(label)}</th><td {left}>{escape(text)}</td></tr>" for label, text in self.lines
        )
        tables = "".join(
            f"<p><b>{escape(heading)}</b></p>{table.to_html(float_format=_number, index_names=False, border=0)}"
            for heading, table in self.tables
        )
        # The classes keep a notebook from typesetting a name such as $x_1$.
        body = f"<p><b>{escape(self.title)}</b></p><table>{rows}</table>{tables}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


class Summarised:
    """A result that shows its summary, in a terminal and in a notebook."""

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


def _number(value: float) -> str:
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"
