from ._counts import CountTestSelector as CountTestSelector
from ._counts import count_test as count_test
from ._selector import DifferentialSelector as DifferentialSelector
from ._studies import moderated_t as moderated_t
from ._studies import rank_sum as rank_sum
