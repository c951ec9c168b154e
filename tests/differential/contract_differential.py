from omicsig.differential import DifferentialSelector
from omicsig.testing import Case

CASES = {DifferentialSelector: Case(DifferentialSelector(k=5))}
