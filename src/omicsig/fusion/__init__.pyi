from ._classifier import KernelFusionClassifier as KernelFusionClassifier
from ._lssvm import LSSVMClassifier as LSSVMClassifier
from ._search import KernelFusionClassifierCV as KernelFusionClassifierCV
from ._search import daemen_settings as daemen_settings
