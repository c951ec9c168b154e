"""A published signature for the cell of origin of diffuse large B-cell lymphoma."""

import pandas as pd

from omicsig.signature import Signature

_PROTEINS = {
    "P04233": (4.489047570, "HG2A", "DLISNNEQLPMLGR; LTVTSQNLQLENLR"),
    "Q15063": (1.551003753, "POSTN", "AAAITSDILEALGR"),
    "P51884": (1.490571730, "LUM", "FNALQYLR; LPSGLPVSLLTLYLDNNK"),
    "Q9NS69": (1.019845999, "TOM22", "LQMEQQQQLQQR; LWGLTEMFPER"),
    "P62841": (-0.888995137, "RPS15", "GVDLDQLLDMSYEQLMQLYSAR; DMIILPEMVGSMVGVYNGK"),
    "P16070": (-1.624465232, "CD44", "YGFIEGHVVIPR; ALSIGFETCR; ESSETPDQFMTADETR"),
    "P01871": (-2.556118873, "IGHM", "QIQVSWLR"),
    "P18031": (-3.480889810, "PTN1", "MGLIQTADQLR; FSYLAVIEGAK"),
}
_MODIFICATIONS = {
    "P62841": "GVDLDQLLDMSYEQLMQLYSAR also with its first M oxidised; DMIILPEMVGSMVGVYNGK deamidated",
    "P16070": "ALSIGFETCR with propionamide on C",
    "P01871": "QIQVSWLR also with its first Q cyclised",
}


def dlbcl_signature() -> Signature:
    """Eight proteins that tell the ABC from the GCB subtype of diffuse large B-cell lymphoma.

    The weights, intercept and thresholds are those published in "Platform independent protein-based
    cell-of-origin subtyping of diffuse large B-cell lymphoma in formalin-fixed paraffin-embedded tissue".
    Features are UniProt accessions. A protein's value is log2 of the sum of its fragments' intensities, not
    normalised: the weights sum to zero. The intercept belongs to that study's instrument, so on any other use
    `Signature.transfer` before reading the labels.

    Returns
    -------
    Signature
        Scores below -3.50 are "ABC", those above 1.28 "GCB", and the rest "unclassified". Its `panel` has each
        protein's `weight`, `name`, `peptides` and their `modifications`.

    Examples
    --------
    >>> signature = dlbcl_signature()
    >>> signature.predict(dict.fromkeys(signature.features, 20.0) | {"P04233": 21.0}).round(2)
       score predicted
    0   3.23       GCB
    """
    panel = pd.DataFrame.from_dict(_PROTEINS, orient="index", columns=["weight", "name", "peptides"])
    return Signature.from_weights(
        panel.assign(modifications=[_MODIFICATIONS.get(protein, "") for protein in _PROTEINS]),
        -1.258554293,
        labels=["ABC", "unclassified", "GCB"],
        thresholds=[-3.50, 1.28],
        log_scale=True,
        description="Cell of origin of DLBCL in FFPE tissue, from log2 protein intensities that are not normalised",
    )
