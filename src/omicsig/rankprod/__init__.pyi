from ._selector import RankProductSelector as RankProductSelector
from ._study import rank_product as rank_product
