from ._dataset import Dataset as Dataset
from ._roles import Roles as Roles
