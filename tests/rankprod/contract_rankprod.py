from omicsig.rankprod import RankProductSelector
from omicsig.testing import Case

CASES = {RankProductSelector: Case(RankProductSelector(k=5))}
