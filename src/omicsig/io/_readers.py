"""A reader for each format: `read` with the format fixed, and that format's options spelt out."""

from collections.abc import Collection, Sequence
from typing import Any

from omicsig.dataset import Dataset
from omicsig.io._read import Source, read


def read_maxquant(
    path: Source, *, quantity: str | None = None, keep_contaminants: bool = False, **study: Any
) -> Dataset:
    """Read MaxQuant's `proteinGroups.txt`, without decoys, contaminants and groups identified only by a site.

    Parameters
    ----------
    quantity : str, optional
        The start of the columns to read, such as "iBAQ". By default "LFQ intensity", else "Reporter intensity
        corrected", else "Intensity". An intensity of zero is missing.
    keep_contaminants : bool, default=False
        Keep them, marked in the feature table. The list holds keratins and serum proteins that may be markers.
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="maxquant", quantity=quantity, keep_contaminants=keep_contaminants, **study)


def read_diann(path: Source, *, quantity: str | None = None, max_q_value: float = 0.01, **study: Any) -> Dataset:
    """Read DIA-NN's main report (text or Parquet), or its matrix of protein groups or genes.

    Parameters
    ----------
    quantity : str, optional
        A column of the report. By default "PG.MaxLFQ", else "PG.Normalised". A quantity of genes or precursors,
        such as "Precursor.Normalised", makes those the features. Zero is missing.
    max_q_value : float, default=0.01
        Rows of the report with a higher `Q.Value` or `PG.Q.Value` are left out, as are decoys.
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="diann", quantity=quantity, max_q_value=max_q_value, **study)


def read_spectronaut(path: Source, *, quantity: str | None = None, **study: Any) -> Dataset:
    """Read a Spectronaut report, long or pivoted, without decoys.

    Parameters
    ----------
    quantity : str, default="PG.Quantity"
        Zero and "Filtered" are missing.
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="spectronaut", quantity=quantity, **study)


def read_fragpipe(
    path: Source, *, quantity: str | None = None, keep_contaminants: bool = False, **study: Any
) -> Dataset:
    """Read FragPipe's `combined_protein.tsv`, without decoys and contaminants.

    Parameters
    ----------
    quantity : str, optional
        The end of the columns to read, such as "Spectral Count". By default "MaxLFQ Intensity", else
        "Intensity", else "Razor Intensity". An intensity of zero is missing.
    keep_contaminants : bool, default=False
        Keep them, marked in the feature table.
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="fragpipe", quantity=quantity, keep_contaminants=keep_contaminants, **study)


def read_olink(
    path: Source, *, quantity: str | None = None, below_lod: str = "keep", keep_controls: bool = False, **study: Any
) -> Dataset:
    """Read an Olink NPX file: long (text or Parquet) or wide. Features are named by `OlinkID`.

    The plate is the batch. The sample table has `qc_warning`, and both tables have `n_below_lod`.

    Parameters
    ----------
    quantity : str, default="NPX"
        A column of a long file, such as "PCNormalizedNPX" or "LOD".
    below_lod : {"keep", "missing"}, default="keep"
        What to do with values below the limit of detection.
    keep_controls : bool, default=False
        Keep control samples, which are known by their sample type or else by an id that starts with `CONTROL`.
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="olink", quantity=quantity, below_lod=below_lod, keep_controls=keep_controls, **study)


def read_bioplex(path: Source, *, quantity: str | None = None, **study: Any) -> Dataset:
    """Read the samples of a Bio-Plex Manager workbook. Replicate wells are averaged.

    Values out of range are missing, and extrapolated ones are kept. The sample columns `below_range`,
    `above_range` and `extrapolated` list the analytes concerned.

    Parameters
    ----------
    quantity : {"Obs Conc", "FI", "FI - Bkgd", "Conc in Range"}, optional
        By default "Obs Conc", else "FI".
    **study
        The clinical sheet and the roles, as for `read`.
    """
    return read(path, format="bioplex", quantity=quantity, **study)


def read_luminex(path: Source, *, quantity: str | None = None, **study: Any) -> Dataset:
    """Read a Luminex xPONENT file, with a sample for each well, standards and blanks too.

    The sample table has `name` and `min_bead_count`. Wells of the same name are one subject.

    Parameters
    ----------
    quantity : str, optional
        A block of the file, such as "Result". By default "Median", else "Net MFI".
    **study
        The clinical sheet, which may list wells or names, and the roles, as for `read`.
    """
    return read(path, format="luminex", quantity=quantity, **study)


def read_geo(path: Source, **study: Any) -> Dataset:
    """Read a GEO series matrix. Each characteristic becomes a sample column, which a role may name.

    A sequencing series has no values and gives a study with no features. Pass it as `samples` when reading its
    supplementary files. `study` is as for `read`.
    """
    return read(path, format="geo", **study)


def read_featurecounts(path: Source, **study: Any) -> Dataset:
    """Read a featureCounts table, or a list of them joined by gene. The feature table has `Length`.

    `study` is as for `read`.
    """
    return read(path, format="featurecounts", **study)


def read_gct(path: Source, *, repeats: str = "refuse", **study: Any) -> Dataset:
    """Read a GCT file of version 1.2 or 1.3, with its annotations.

    Parameters
    ----------
    repeats : {"refuse", "number"}, default="refuse"
        What to do if feature ids repeat. "number" keeps them as "TP53", "TP53 (2)".
    **study
        As for `read`. A CLS file as `samples` gives the column "class"; having no ids, it is joined by position.
    """
    return read(path, format="gct", repeats=repeats, **study)


def read_h5ad(path: Source, *, layer: str | None = None, **study: Any) -> Dataset:
    """Read an AnnData file: `X` or a `layer`, with `obs` as the sample table and `var` as the feature table.

    Roles that `write` stored hold unless others are given. `study` is as for `read`. Needs the extra `anndata`.
    """
    return read(path, format="h5ad", layer=layer, **study)


def read_table(
    path: Source,
    *,
    layout: str | None = None,
    feature_id: str | Sequence[str] | None = None,
    quantity: str | None = None,
    clinical: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Collection[str] = (),
    repeats: str = "refuse",
    **study: Any,
) -> Dataset:
    """Read a plain table from text, Excel or Parquet. Zero is a value.

    A column goes to the sample table, not to the features, if it holds text, has a role, is also in the clinical
    sheet, starts with an underscore, or has a usual clinical name such as "age" or "batch".

    Parameters
    ----------
    layout : {"samples_in_rows", "samples_in_columns", "long"}, optional
        By default told from the clinical sheet's ids, the roles and the header.
    feature_id : str or list of str, optional
        The column of feature ids. In a long table a list, such as `["protein", "peptide"]`, joins several with "|".
    quantity : str, optional
        The column of values in a long table.
    clinical : list of str, optional
        More columns that are not features.
    features : list of str, optional
        With samples in rows, the only columns that are features.
    missing : list of str, optional
        More words for a missing value, such as "<LOD", besides an empty cell, "NA", "NaN" and spreadsheet errors.
    repeats : {"refuse", "number"}, default="refuse"
        What to do if feature ids repeat. "number" keeps them as "TP53", "TP53 (2)".
    **study
        The clinical sheet and the roles, as for `read`.
    """
    options: dict[str, Any] = {"layout": layout, "feature_id": feature_id, "quantity": quantity, "clinical": clinical}
    return read(path, format="table", features=features, missing=missing, repeats=repeats, **options, **study)
