import openpyxl
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text to a file. `|` stands for a tab, and lines lose their indent."""

    def write(text, name="export.txt"):
        lines = [line.strip().replace("|", "\t") for line in text.strip().splitlines()]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def save_workbook(tmp_path):
    def write(sheets, name="book.xlsx"):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    return write
