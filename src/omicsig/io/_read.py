"""One call from a study's files to a `Dataset`."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

from omicsig._core.files import PathLike
from omicsig._core.table_files import first_bytes
from omicsig._core.tables import Table
from omicsig._core.text import listed, require_choice
from omicsig.dataset import Dataset
from omicsig.dataset._roles import Roles
from omicsig.io import _saved_csv, _saved_h5ad
from omicsig.io._combine import as_views, combine
from omicsig.io._formats import FORMATS, find_format, refuse_wrong_file
from omicsig.io._parquet import ParquetTable
from omicsig.io._sheet import Sheet
from omicsig.io._study import Study, role_columns

Source = PathLike | Sequence[PathLike] | Mapping[str, PathLike | Sequence[PathLike] | Dataset]


def read(
    path: Source,
    *,
    samples: PathLike | pd.DataFrame | None = None,
    sample_id: str | None = None,
    unmatched: str = "refuse",
    format: str | None = None,
    sheet: str | int | None = None,
    samples_sheet: str | int | None = None,
    decimal: str | None = None,
    **options: Any,
) -> Dataset:
    """Read an instrument's export or a plain table, join the clinical sheet, and set the roles.

    The format is told from the content, not from the file's name. Values are never logged, normalised or
    imputed. What was left out, and why, is in the summary that `print` shows.

    Parameters
    ----------
    path : path, list of paths, or dict
        Text (plain or compressed), Excel, Parquet or `.h5ad`. In a list, files with different samples are
        stacked, and files on the same samples become views named after them. A dict names the views; its
        values may also be lists, or studies that were read with options of their own.
    samples : path or DataFrame, optional
        The clinical sheet, with a row per sample; or a GEO series matrix, or a CLS file. Its columns never
        become features. Ids are text (`001` is not `1`), but match in spite of letter case, spaces and a
        run's folder and ending.
    sample_id : str, optional
        The column of sample ids, in the sheet or a plain table. By default the one that holds most of them.
    unmatched : {"refuse", "drop", "keep"}, default="refuse"
        What to do with samples that the sheet lacks, such as quality controls. "keep" leaves them unlabelled.
    format : str, optional
        One of "maxquant", "diann", "spectronaut", "fragpipe", "olink", "bioplex", "luminex", "geo",
        "featurecounts", "gct", "cls", "h5ad" and "table".
    sheet, samples_sheet : str or int, optional
        The worksheet of `path` and of `samples`. By default the first that holds a table.
    decimal : {".", ","}, optional
        The decimal mark, needed only if no number in a file shows it.
    **options
        The roles of `Dataset` (`target`, `positive`, `subject`, `batch` and so on), and the options of the
        format's own reader, such as `quantity`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> table, sheet = pathlib.Path(folder.name, "proteins.csv"), pathlib.Path(folder.name, "clinical.csv")
    >>> _ = table.write_text("protein;001;002;003\\nCRP;1,5;8,25;7\\nIL6;0,3;;2,1\\n")
    >>> _ = sheet.write_text("sample,diagnosis\\n003,AD\\n002,AD\\n001,control\\n")
    >>> read(table, samples=sheet, target="diagnosis", positive="AD")
    Dataset: 3 samples x 2 features
      target    diagnosis: AD 2 (positive), control 1
      subjects  each sample is its own
      missing   1 value (16.7%), in 1 feature and 1 sample
      note      Read a table with samples in columns.
    >>> folder.cleanup()
    """
    require_choice("format", format, [None, *FORMATS, "h5ad"])
    require_choice("unmatched", unmatched, ["refuse", "drop", "keep"])
    roles = {role.name: options.pop(role.name) for role in fields(Roles) if role.name in options}
    expected = [*role_columns(roles), *([sample_id] if sample_id else [])]
    study = Study(roles, _read_sheet(samples, samples_sheet, decimal, expected), sample_id, unmatched)
    reader = _Reader(study, format, sheet, decimal, options)
    data = reader.read(path)
    if unknown := [name for name in options if name not in reader.accepted]:
        takes = listed(sorted(reader.accepted - {"table", "path", "study"}), 20) or "none"
        msg = f"{unknown[0]!r} is neither a role nor an option of this format, whose options are {takes}."
        raise TypeError(msg)
    return study.apply(data)


def _open(path: Path, sheet: str | int | None, decimal: str | None, expected: Sequence[str] = ()) -> Table:
    if first_bytes(path).startswith(b"PAR1"):
        return ParquetTable(path)
    return Table(path, sheet=sheet, decimal=decimal, expected=expected, strict=False)


def _read_sheet(samples: Any, sheet: str | int | None, decimal: str | None, expected: list[str]) -> Sheet | None:
    if samples is None:
        return None
    if isinstance(samples, pd.DataFrame | pd.Series):
        return Sheet("the sample table", pd.DataFrame(samples))
    table = _open(Path(samples), sheet, decimal, expected)
    for name in ("geo", "cls"):
        if FORMATS[name].matches(table):
            return Sheet(table.path.name, FORMATS[name].parse(table).samples, by_position=name == "cls")
    table.strict = True
    if (frame := table.texts()).empty:
        table.refuse("has a header but no rows, where a row per sample was expected")
    return Sheet(table.path.name, frame, table)


@dataclass
class _Reader:
    study: Study
    format: str | None
    sheet: str | int | None
    decimal: str | None
    options: dict[str, Any]
    accepted: set[str] = field(default_factory=set)

    def read(self, source: Source | Dataset) -> Dataset:
        if isinstance(source, Dataset):
            return source
        if isinstance(source, str | os.PathLike):
            return self._read_file(Path(source))
        if isinstance(source, Mapping):
            return as_views({name: self.read(view) for name, view in source.items()})
        if isinstance(source, pd.DataFrame) or hasattr(source, "read"):
            msg = f"read takes the path of a file, not a {type(source).__name__}. For a DataFrame, use omicsig.Dataset."
            raise TypeError(msg)
        if not (paths := list(map(Path, source))):
            msg = "The list of files is empty."
            raise ValueError(msg)
        namings = (
            [path.name.partition(".")[0] for path in paths],
            [path.name for path in paths],
            list(map(str, paths)),
        )
        if (names := next((names for names in namings if len(set(names)) == len(paths)), None)) is None:
            msg = f"The list of files repeats {listed({str(path) for path in paths if paths.count(path) > 1})}."
            raise ValueError(msg)
        parts = dict(zip(names, map(self._read_file, paths), strict=True))
        return combine(parts) if paths[1:] else parts[names[0]]

    def _call(self, parse: Callable[..., Dataset], source: Path | Table) -> Dataset:
        """Hand a parser those options that it takes: the files of one call may differ in format."""
        takes = inspect.signature(parse).parameters
        self.accepted.update(takes)
        given = self.options | {"study": self.study}
        return parse(source, **{name: value for name, value in given.items() if name in takes})

    def _read_file(self, path: Path) -> Dataset:
        if self.format == "h5ad" or (self.format is None and _saved_h5ad.is_hdf5(path)):
            return self._call(_saved_h5ad.parse, path)
        if self.format is None and _saved_csv.has_description(path):
            return _saved_csv.parse(path)
        table = _open(path, self.sheet, self.decimal)
        name = self.format or find_format(table)
        if self.format not in (None, "table"):
            refuse_wrong_file(table)
        table.strict = name == "table"
        return self._call(FORMATS[name].parse, table)
