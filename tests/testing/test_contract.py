"""Every public estimator is found, and runs with its case from a file `contract_*.py`, or else with its defaults."""

import importlib
from pathlib import Path

import pytest

from omicsig.testing import CHECKS, Case, all_estimators, check_saving

TESTS = Path(__file__).parents[1]
GIVEN = {}
for path in sorted(TESTS.glob("*/contract_*.py")):
    GIVEN |= importlib.import_module(f"{path.parent.name}.{path.stem}").CASES


def case_of(estimator):
    return GIVEN[estimator] if estimator in GIVEN else Case(estimator())


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__.removeprefix("check_"))
@pytest.mark.parametrize("estimator", all_estimators(), ids=lambda estimator: estimator.__name__)
def test_contract(estimator, check):
    check(case_of(estimator))


def test_every_estimator_survives_saving():
    check_saving(*map(case_of, all_estimators()))


def test_every_case_is_of_an_estimator_that_was_found():
    assert set(GIVEN) <= set(all_estimators())
