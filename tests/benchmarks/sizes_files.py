"""Reading and writing tables, beside pandas and anndata. The figure is the mean of the first sample's values.

The peers only parse and shape a table: they tell no layout and check no id.
"""

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sweep import SIZES, Call

from omicsig import io


def figure(X):
    return float(np.nanmean(np.asarray(X.iloc[0] if isinstance(X, pd.DataFrame) else X[0])))


def arrow_table(id_name, ids, names, columns):
    return pa.table([pa.array(ids), *(column.round(4) for column in columns)], [id_name, *names])


def samples_in_rows(study):
    return arrow_table("sample", study.samples.index, study.names, study.X.T)


def samples_in_columns(study):
    return arrow_table("gene", study.names, study.samples.index, study.X)


def olink(study):
    """In parts, as a biobank's export has 150 million rows."""
    p = len(study.names)
    of_assay = {"OlinkID": "OID" + study.names, "UniProt": "P" + study.names, "Assay": study.names}
    of_assay = {name: pa.array(labels) for name, labels in of_assay.items()}
    limits = study.X.min(axis=0).round(4) + 0.5
    for rows in np.array_split(np.arange(len(study.X)), 1 + study.X.size // 2**22):
        sample, assay = np.repeat(rows, p), np.tile(np.arange(p), len(rows))
        columns = {"SampleID": pa.array(study.samples.index).take(sample)}
        columns |= {name: labels.take(assay) for name, labels in of_assay.items()}
        columns |= {"Panel": pa.repeat("Neurology", len(assay)), "PlateID": pa.array(study.samples.batch).take(sample)}
        columns |= {"QC_Warning": pa.repeat("PASS", len(assay)), "LOD": limits[assay]}
        yield pa.table(columns | {"NPX": study.X[rows].ravel().round(4)})


def as_text(parts, separator=",", above=lambda study: "", below=""):
    def write(study, path):
        with path.open("wb") as file:
            file.write(above(study).encode())
            for number, table in enumerate(parts(study)):
                options = {"include_header": not number, "delimiter": separator, "quoting_style": "none"}
                batch_size = 2**25 // table.num_columns
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(batch_size=batch_size, **options))
            file.write(below.encode())

    return write


def as_csv(layout):
    return as_text(lambda study: [layout(study)])


def export(tool, text, sample="{}", table="log", above=lambda study: "", below="", skiprows=0):
    """A tool's table with a row per feature: the columns of `text`, ids first, and then one for each sample."""

    def parts(study):
        values = [column.round(4) for column in study.X]
        yield pa.table(
            [*[pa.array(study.names)] * len(text), *values], [*text, *study.samples.index.map(sample.format)]
        )

    def by_pandas(path):
        return pd.read_csv(path, sep="\t", skiprows=skiprows, comment=below[:1] or None, index_col=text).T

    return reading(tool, as_text(parts, "\t", above, below), {"pandas": by_pandas}, table)


def plate_export(tool, lines):
    """A plate has at most some hundred wells and analytes."""
    return reading(tool, lambda study, path: path.write_text("\n".join(lines(study))), {}, "counts", SIZES[:1])


def luminex(study):
    yield from ("Program,xPONENT", "DataType:,Median", ",".join(["Location", "Sample", *study.names]))
    for well, (sample, values) in enumerate(study.frame.iterrows(), 1):
        yield ",".join([f'"{well}(1,A{well})"', sample, *values.astype(str)])


def bioplex(study):
    yield "Analyte,Type,Well,Description,Obs Conc"
    for well, (sample, values) in enumerate(study.frame.iterrows(), 1):
        yield from (f"{analyte},X{well},A{well},{sample},{value}" for analyte, value in values.items())


def result_table(study):
    return pd.DataFrame(study.X[:4].T, study.names, ["effect", "statistic", "p_value", "q_value"])


def result_by_pandas(study):
    def call(path=study.folder / "by_pandas.csv"):
        result_table(study).to_csv(path)
        return figure(pd.read_csv(path, index_col=0, float_precision="round_trip"))

    return call


def result_and_back(study):
    def call(path=study.folder / "result.csv"):
        io.write(result_table(study), path)
        return figure(io.read_result(path))

    return call


def as_parquet(study, path):
    pyarrow.parquet.write_table(samples_in_rows(study), path, use_dictionary=False)


def as_h5ad(study, path):
    anndata.AnnData(study.X, study.samples.copy(), pd.DataFrame(index=study.names)).write_h5ad(path)


def reading(what, write, peers, table="log", sizes=tuple(SIZES)):
    def contender(read):
        def prepare(study):
            path = study.folder / f"{what} {study.X.shape}.table"
            if not path.exists():
                for earlier in study.folder.glob("*.table"):
                    earlier.unlink()
                write(study, path)
            return lambda: figure(read(path))

        return prepare

    ours = contender(lambda path: io.read(path).X)
    return Call(f"`io.read`, {what}", ours, {tool: contender(read) for tool, read in peers.items()}, table, sizes)


def writing(ending, peers):
    def contender(write, content):
        def prepare(study):
            path, data = study.folder / f"written{ending}", content(study)

            def call():
                path.unlink(missing_ok=True)  # or one that overwrites in place would reuse the file's memory
                write(data, path)

            return call

        return prepare

    ours = contender(io.write, lambda study: study.data())
    return Call(f"`io.write`, {ending}", ours, {tool: contender(*peer) for tool, peer in peers.items()})


def transposed(path):
    return pd.read_csv(path, index_col=0).T


def pivoted(path):
    return pd.read_csv(path).pivot(index="SampleID", columns="OlinkID", values="NPX")


CALLS = [
    reading("CSV with samples in rows", as_csv(samples_in_rows), {"pandas": lambda p: pd.read_csv(p, index_col=0)}),
    reading("CSV with samples in columns", as_csv(samples_in_columns), {"pandas": transposed}),
    reading("CSV of counts", as_csv(samples_in_columns), {"pandas": transposed}, "counts"),
    reading("long Olink CSV", as_text(olink), {"pandas": pivoted}),
    export("MaxQuant", ["Protein IDs", "Gene names"], "LFQ intensity {}"),
    export("DIA-NN matrix", ["Protein.Group", "Genes"], "{}.raw"),
    export("FragPipe", ["Protein ID", "Gene"], "{} MaxLFQ Intensity"),
    export("Spectronaut, pivoted", ["PG.ProteinGroups", "PG.Genes"], "{}.PG.Quantity"),
    export("featureCounts", ["Geneid", "Chr", "Length"], "{}.bam", "counts"),
    export("GCT", ["Name", "Description"], above=lambda study: "#1.2\n{1}\t{0}\n".format(*study.X.shape), skiprows=2),
    export(
        "GEO",
        ["ID_REF"],
        above=lambda study: "!series_matrix_table_begin\n",
        below="!series_matrix_table_end\n",
        skiprows=1,
    ),
    plate_export("Luminex", luminex),
    plate_export("Bio-Plex", bioplex),
    reading("Parquet", as_parquet, {"pandas": lambda path: pd.read_parquet(path).set_index("sample")}),
    reading(".h5ad", as_h5ad, {"anndata": lambda path: anndata.read_h5ad(path).X}),
    writing(".csv", {"pandas": (pd.DataFrame.to_csv, lambda study: study.samples.join(study.frame))}),
    Call(
        "`io.write` and `read_result`, a row per feature",
        result_and_back,
        {"pandas": result_by_pandas},
        sizes=(*SIZES[:2], SIZES[4]),
    ),
    writing(".h5ad", {"anndata": (anndata.AnnData.write_h5ad, lambda study: study.data().to_anndata())}),
]
