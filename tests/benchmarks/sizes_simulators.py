"""The bundled study and the simulators. They have no peer."""

from sweep import SIZES, Call

from omicsig import datasets


def simulating(simulate):
    return lambda study: lambda: simulate(*study.X.shape).X.shape


def multiomics(n, p):
    return datasets.simulate_multiomics(n // 2, n // 2, n_genes=p // 2)


def transplants(n, p):
    """A patient gives nine or ten samples."""
    return datasets.simulate_transplant_cohort(n // 9, p)


def spectra(n, p):
    return datasets.simulate_spectra(n_samples=n // 2, n_replicates=2, n_points=p, n_peaks=min(p // 100, 150))


CALLS = [
    Call("`load_leukemia` (79 x 12,625)", lambda study: lambda: len(datasets.load_leukemia()), sizes=SIZES[1:2]),
    Call("`simulate_study`", simulating(datasets.simulate_study)),
    Call("`simulate_counts`", simulating(datasets.simulate_counts)),
    Call("`simulate_multiomics`", simulating(multiomics)),
    Call("`simulate_transplant_cohort`", simulating(transplants)),
    Call("`simulate_spectra`", simulating(spectra)),
]
