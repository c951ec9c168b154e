"""Timing omicsig beside its peers.

Every contender runs in a fresh process on one thread, and prints one line of JSON last: `seconds` of CPU time
for the job alone, and an `accuracy` as text. Peak memory is that of the whole process, data included.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
SHARED = Path(os.environ.get("OMICSIG_SHARED", HERE.parents[2] / "shared"))
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(code)
"""


@dataclass
class Job:
    """One task. `ours` and each peer is a command from `python` or `rscript`, or None if not installed."""

    name: str
    ours: list
    peers: dict


def python(function, *arguments, needs=()):
    """The command that calls a suite's function, which returns `(seconds, accuracy)`."""
    if not all(importlib.util.find_spec(module) for module in needs):
        return None
    call = f"{function.__module__}.{function.__name__}(*json.loads(sys.argv[1]))"
    code = f"import json, sys, {function.__module__}; print(json.dumps(dict(zip(['seconds', 'accuracy'], {call}))))"
    return [sys.executable, "-c", code, json.dumps(arguments, default=str)]


def rscript(script, *arguments, needs=()):
    """The command that runs a script of the `peers` folder."""
    loads = "".join(f"library({package});" for package in needs) or "0"
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", loads], capture_output=True).returncode:
        return None
    return ["Rscript", str(HERE / "peers" / script), *map(str, arguments)]


def best_time(call, budget=2.0):
    """The least CPU time of `call` after one run to warm up, repeated for `budget` seconds; and its result."""
    result, times = call(), []
    while sum(times) < budget and len(times) < 30:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def measure(command):
    """Run a contender; returns its seconds, accuracy and peak megabytes."""
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    output = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    *_, report, megabytes = output.stdout.splitlines()
    result = json.loads(report)
    return result["seconds"], str(result.get("accuracy", "")), float(megabytes)
