from ._balanced import BalancedForestClassifier as BalancedForestClassifier
from ._contrasts import Contrast as Contrast
from ._contrasts import TimeContrast as TimeContrast
from ._panel import ForestPanelClassifier as ForestPanelClassifier
