from ._signature import Signature as Signature
from ._transfer import Bridge as Bridge
