"""Keeps this process and its children to one thread, if it is imported before NumPy."""

import os

for name in "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
    os.environ[name] = "1"
