from omicsig.forest import BalancedForestClassifier, ForestPanelClassifier
from omicsig.testing import Case

CASES = {
    BalancedForestClassifier: Case(BalancedForestClassifier(n_estimators=200)),
    ForestPanelClassifier: Case(ForestPanelClassifier(n_estimators=50)),
}
