from ._case import Case as Case
from ._case import all_estimators as all_estimators
from ._checks import CHECKS as CHECKS
from ._checks import check_contract as check_contract
from ._saving import check_saving as check_saving
