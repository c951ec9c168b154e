"""Time the public calls on five sizes of study beside their peers, and print a Markdown table. Needs Linux.

python tests/benchmarks/sizes.py [SUITE ...] [--only TEXT] [--sizes 0 1 2 3 4]

A suite is a file `sizes_SUITE.py` here with a list `CALLS`. Each timing goes to standard error as it is made.
"""

import one_thread  # noqa: F401, I001

import argparse
import collections
import contextlib
import importlib
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

from harness import HERE
from sweep import SIZES, R, Study, Timing, measure

from omicsig._core import cellwise

MOST_SECONDS = 300


def main():
    suites = sorted(path.stem.removeprefix("sizes_") for path in HERE.glob("sizes_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}; all by default")
    parser.add_argument("--only", default="", help="run the calls whose name holds this text")
    parser.add_argument("--sizes", nargs="*", type=int, default=range(len(SIZES)), help=f"places in {SIZES}")
    arguments = parser.parse_args()
    modules = [importlib.import_module(f"sizes_{suite}") for suite in arguments.suites or suites]
    calls = [call for module in modules for call in module.CALLS if arguments.only in call.name]
    sizes, cells = [SIZES[place] for place in arguments.sizes], {}
    with tempfile.TemporaryDirectory() as folder:
        for call in calls:
            warm_up(call, Study(*SIZES[0], call.table, Path(folder)))
        for n, p in sizes:
            studies = collections.defaultdict(list)
            for call in (call for call in calls if (n, p) in call.sizes):
                studies[n, min(p, call.most_features), call.table].append(call)
            for design, sharing in studies.items():
                study = Study(*design, Path(folder))
                cells |= {(call.name, (n, p)): race(call, study) for call in sharing}
                del study
    print("| Call | Peers |", " | ".join(f"{n:,} x {p:,}" for n, p in sizes), "|\n|---|---|" + "--:|" * len(sizes))
    for call in calls:
        print(
            f"| {call.name} | {', '.join(call.peers)} |", " | ".join(cells.get((call.name, s), "") for s in sizes), "|"
        )


def warm_up(call, study):
    """Import and compile once, for all the processes that are forked later."""
    for contender in (call.ours, *call.peers.values()):
        if not isinstance(contender, R):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(ImportError):
                contender(study)()
                with mock.patch.object(cellwise, "COMPILED_FROM", 0):  # as for a large table
                    contender(study)()


def race(call, study):
    """A cell of the table: our seconds, and how many times as long the fastest peer takes."""

    def timed(tool, contender, limit):
        timing = measure(contender, study, limit)
        n, p = study.X.shape
        figure = f"{timing.figure:.6g}" if isinstance(timing.figure, float) else timing.figure
        line = f"{timing.outcome} {timing.seconds:.3g} s, {timing.megabytes:,.0f} MB more, figure {figure}"
        print(f"{call.name}, {n:,} x {p:,}, {tool}: {line}", file=sys.stderr, flush=True)
        return timing

    ours = timed("omicsig", call.ours, MOST_SECONDS)
    if ours.outcome != "done":
        return ours.outcome
    best, limit = Timing("not installed"), max(4, 2.2 * ours.seconds)
    for tool, peer in call.peers.items():
        timing = timed(tool, peer, max(min(limit, best.seconds), 1.5))
        if timing.outcome in ("done", "stopped") and timing.seconds < best.seconds:
            best = timing
    cell = f"{short(ours.seconds)} s" if ours.seconds >= 0.1 else f"{short(1000 * ours.seconds)} ms"
    if best.outcome in ("done", "stopped"):
        cell += f", {'>' if best.outcome == 'stopped' else ''}{short(best.seconds / ours.seconds)}x"
    return cell


def short(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.1f}" if number >= 1 else f"{number:.2g}"


if __name__ == "__main__":
    main()
