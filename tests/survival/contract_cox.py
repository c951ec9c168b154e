from omicsig import Dataset
from omicsig.survival import CoxPH, CoxSelector
from omicsig.testing import Case


def few_features(data):
    """An unpenalised model needs more events than features."""
    return Dataset(data.X.iloc[:, :4], data.samples, **vars(data.roles))


CASES = {CoxPH: Case(CoxPH(), few_features), CoxSelector: Case(CoxSelector(k=3), kind="survival")}
