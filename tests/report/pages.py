"""Reading a report as a parser and as a browser does."""

from pathlib import Path
from types import SimpleNamespace

from bs4 import BeautifulSoup

HOSTILE = "<img src=x onerror=alert(1)>"
FORMULA = "=$1^$ \u6f22 & </svg><script>alert(2)</script>"


def soup(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def words(path):
    return " ".join(soup(path).body.get_text(" ").split())


def tables(path, source):
    """The rows, as dictionaries, of each table that names this file as its source."""
    found = []
    for holder in soup(path).select("div.table, details"):
        if holder.select_one(".source").text == source:
            header = [cell.text for cell in holder.select("th")]
            rows = ([cell.text for cell in row.select("td")] for row in holder.select("tbody tr"))
            found.append([dict(zip(header, row, strict=True)) for row in rows])
    return found


def figure(text):
    """The first number in a cell."""
    return float(text.split()[0].replace("\N{MINUS SIGN}", "-").replace(",", ""))


def visit(browser, path):
    """Open a report, and keep all that it says to the console, pops up or asks of the network."""
    page, trouble = browser.new_page(viewport={"width": 1100, "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    address = Path(path).as_uri()
    page.on("request", lambda r: r.url == address or r.url.startswith("data:") or trouble.append(r.url))
    page.goto(address)
    return SimpleNamespace(page=page, trouble=trouble)
