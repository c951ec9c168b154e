from ._counts import simulate_counts as simulate_counts
from ._dlbcl import dlbcl_signature as dlbcl_signature
from ._leukemia import load_leukemia as load_leukemia
from ._multiomics import simulate_multiomics as simulate_multiomics
from ._spectra import simulate_spectra as simulate_spectra
from ._study import simulate_study as simulate_study
from ._transplant import simulate_transplant_cohort as simulate_transplant_cohort
