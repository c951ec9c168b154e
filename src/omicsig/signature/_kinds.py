"""The closed set of operations that a signature file can hold."""

import importlib

from omicsig._core.operations import Operation

# Imported in this order, and only as far as needed: a linear signature loads neither numba nor scikit-learn.
OPERATION_MODULES = (
    "omicsig._core.operations",
    "omicsig._core.kernel_machine",
    "omicsig.preprocessing._intensity_operations",
    "omicsig.preprocessing._batches",
    "omicsig.preprocessing._view_operations",
    "omicsig.preprocessing._array_operations",
    "omicsig.fusion._operations",
    "omicsig._core.trees",
    "omicsig.preprocessing._count_operations",
    "omicsig.spectra._merging",
    "omicsig.spectra._columns",
)


def operation_class(kind: str) -> type[Operation]:
    for module in OPERATION_MODULES:
        importlib.import_module(module)
        found = Operation.by_kind.get(kind)
        if found is not None and found.__module__ in OPERATION_MODULES:
            return found
    msg = f"the operation {kind!r:.60} is not one that this version of omicsig knows"
    raise ValueError(msg)
