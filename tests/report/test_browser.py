"""The report in a real browser, which is offline and opens nothing but the file."""

import csv
import re
import shutil
from types import SimpleNamespace

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")
TOO_WIDE = """selector => [...document.querySelectorAll(selector)]
    .filter(element => element.getBoundingClientRect().right > innerWidth + 1).length"""


@pytest.fixture(scope="module")
def visit(awkward):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, seen = browser.new_page(offline=True), SimpleNamespace(requests=[], messages=[])
        page.on("request", lambda request: seen.requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: seen.messages.append(str(message)))
        page.goto(awkward[0].as_uri())
        yield page, seen
        browser.close()


def test_it_loads_nothing_runs_nothing_and_shows_every_figure(visit, awkward):
    page, seen = visit

    assert seen.messages == []
    assert [url for url in seen.requests if not url.startswith("data:")] == [awkward[0].as_uri()]
    assert page.locator("script, [onerror]").count() == 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 7
    assert min(widths) > 300
    assert page.title() == awkward[1][0]
    assert set(awkward[1]) <= set(page.locator("td").all_inner_texts())


def test_it_fits_a_phone(visit):
    page, _ = visit
    page.set_viewport_size({"width": 360, "height": 740})

    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(TOO_WIDE, "p, dd, img, h1, .scroll") == 0
    assert page.evaluate("Math.min(...[...document.images].map(image => image.width))") > 300


def test_nothing_is_cut_off_in_print(visit):
    page, _ = visit
    page.set_viewport_size({"width": 672, "height": 1000})  # A4 within the margins
    page.emulate_media(media="print")

    assert page.evaluate(TOO_WIDE, "p, dd, img, td, th") == 0
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10
    page.emulate_media(media="screen")


def test_a_download_is_a_table_whose_names_are_no_formulas(visit):
    page, _ = visit
    with page.expect_download() as started:
        page.get_by_role("link", name="scores.csv").click()

    with started.value.path().open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert len(rows) == 61
    assert rows[3][0] == "'=SUM(A1)"
    assert not any(cell.startswith("=") for row in rows for cell in row)
