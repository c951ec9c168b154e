from ._classifier import KernelFusionClassifier as KernelFusionClassifier
from ._compare import ViewComparison as ViewComparison
from ._compare import compare_views as compare_views
from ._lssvm import LSSVMClassifier as LSSVMClassifier
from ._search import KernelFusionClassifierCV as KernelFusionClassifierCV
from ._search import daemen_settings as daemen_settings
