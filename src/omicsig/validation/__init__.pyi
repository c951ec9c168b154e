from ._evaluate import evaluate as evaluate
from ._evaluation import Evaluation as Evaluation
from ._validate import validate as validate
from ._splits import LeaveOneBatchOut as LeaveOneBatchOut
from ._splits import LeaveOneSubjectOut as LeaveOneSubjectOut
from ._splits import SubjectKFold as SubjectKFold
from ._splits import inner_splits as inner_splits
