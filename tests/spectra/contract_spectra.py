from omicsig.datasets import simulate_spectra
from omicsig.spectra import PeakExtractor
from omicsig.testing import Case


def as_spectra(data):
    return simulate_spectra(data, n_replicates=2, n_points=10 * data.X.shape[1] + 1000)


CASES = {PeakExtractor: Case(PeakExtractor(), as_spectra)}
