"""The code in the docs, the README and the examples runs."""

import json
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
pytestmark = pytest.mark.filterwarnings("default::omicsig.StudyWarning")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_in_order(pieces, name):
    namespace = {"__name__": "__main__"}
    for number, code in enumerate(pieces, 1):
        exec(compile(code, f"{name}, block {number}", "exec"), namespace)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem)
def test_a_pages_code_runs(page):
    run_in_order(blocks(page, "python"), page.name)


@pytest.mark.parametrize(
    "script", sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/quickstart.py"}), ids=lambda path: path.stem
)
def test_an_example_runs_and_prints(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(notebook):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    run_in_order(["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"], notebook.name)


def test_the_readme_shows_what_the_quickstart_prints(capsys):
    runpy.run_path(str(ROOT / "examples/quickstart.py"))
    assert capsys.readouterr().out in blocks(ROOT / "README.md", "text")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
