"""Find a panel for the BCR/ABL fusion in leukaemia, with an honest AUC and a p-value."""

import omicsig
from omicsig.zerosum import ZeroSumClassifierCV

data = omicsig.datasets.load_leukemia()
result = omicsig.evaluate(ZeroSumClassifierCV(max_panel_size=10), data, permutations=99)
print(result)
