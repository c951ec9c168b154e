"""Time omicsig beside each installed peer, and print a Markdown table.

python tests/benchmarks/run.py [SUITE ...] [--only TEXT]

A suite is a file `bench_SUITE.py` here, whose `jobs(folder)` yields `Job`s and may write inputs to `folder`.
"""

import one_thread  # noqa: F401, I001

import argparse
import importlib
import tempfile
from pathlib import Path

from harness import HERE, measure


def main():
    suites = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}; all by default")
    parser.add_argument("--only", default="", help="run the jobs whose name holds this text")
    arguments = parser.parse_args()
    print("| Job | Tool | CPU s | Ratio | Accuracy | Peak MB |\n|---|---|--:|--:|---|--:|")
    for suite in arguments.suites or suites:
        with tempfile.TemporaryDirectory() as folder:
            for job in importlib.import_module(f"bench_{suite}").jobs(Path(folder)):
                if arguments.only in job.name:
                    report(job)


def report(job):
    ours, accuracy, megabytes = measure(job.ours)
    print(f"| {job.name} | omicsig | {ours:.3g} | | {accuracy} | {megabytes:,.0f} |", flush=True)
    for peer, command in job.peers.items():
        if command is None:
            print(f"| | {peer} | not installed | | | |", flush=True)
            continue
        seconds, accuracy, megabytes = measure(command)
        print(
            f"| | {peer} | {seconds:.3g} | {seconds / ours:,.1f}x | {accuracy} | {megabytes:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
