"""The reports in headless Chromium."""

import shutil

import pytest

from adwf.cohort import collect_cohort
from adwf.files import read_tsv, write_tsv
from adwf.report import write_group_report
from tests.report.pages import visit

CUT_OFF_TEXT = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
    return text.textContent && (inner.left < outer.left - 2 || inner.right > outer.right + 2
        || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2);
}).map(text => text.textContent)"""
WIDER_THAN_THE_PAGE = """() => [document.documentElement, ...document.querySelectorAll(".table table")]
    .filter(element => element.scrollWidth > element.ownerDocument.documentElement.clientWidth).length"""
A4_TEXT_WIDTH = 688  # in CSS pixels


@pytest.fixture(params=["participant", "stopped", "full", "hostile"])
def report(request, derivatives, full_report, hostile_report):
    pages = {"participant": derivatives / "sub-01.html", "stopped": derivatives / "group/report.html"}
    return (pages | {"full": full_report, "hostile": hostile_report})[request.param]


def test_a_report_opens_alone_in_silence_and_fits_on_paper(browser, report, tmp_path):
    opened = visit(browser, shutil.copy(report, tmp_path))
    assert opened.page.evaluate(CUT_OFF_TEXT) == []
    opened.page.emulate_media(media="print")
    opened.page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert opened.page.evaluate(WIDER_THAN_THE_PAGE) == 0
    assert opened.trouble == []


def test_the_quality_table_sorts_by_number_and_leads_to_the_participant(browser, derivatives, tmp_path):
    out = shutil.copytree(derivatives, tmp_path / "out")
    quality = read_tsv(out / "group/quality.tsv").iloc[[0] * 4].assign(snr=[9, None, 100, 20])
    write_tsv(out / "group/quality.tsv", quality)
    opened = visit(browser, write_group_report(out / "group"))
    table = opened.page.locator("table", has_text="SNR")
    column = table.locator("th").all_inner_texts().index("SNR") + 1
    for order in (["9", "20", "100", "n/a"], ["100", "20", "9", "n/a"]):
        table.get_by_role("button", name="SNR").click()
        assert table.locator(f"td:nth-child({column})").all_inner_texts() == order
    assert opened.trouble == []
    table.locator("a").first.click()
    assert opened.page.locator("h1").inner_text() == "sub-01"


def test_the_outlines_can_be_hidden(browser, derivatives):
    page = visit(browser, derivatives / "sub-01.html").page
    assert page.locator(".overlay").first.is_visible()
    for box in page.get_by_label("Show outlines").all():
        box.uncheck()
    assert page.locator(".overlay:visible").count() == 0


def test_marked_scans_give_the_text_of_an_exclusion_file(browser, derivatives, tmp_path):
    opened = visit(browser, derivatives / "group/report.html")
    cards, text = opened.page.locator(".sheet li"), opened.page.locator(".sheet textarea")
    assert ["refused" in card for card in cards.all_inner_texts()] == [True, False]
    assert cards.locator("img").evaluate("image => image.naturalWidth") == 200
    cards.locator("img").click()
    (tmp_path / "marked.txt").write_text(text.input_value())
    cohort = collect_cohort(derivatives, derivatives.with_name("bids"), exclude=tmp_path / "marked.txt")
    assert cohort.quality["status"].tolist() == ["excluded", "refused"]
    assert cohort.frame["thickness_lh_entorhinal"].count() == 2
    cards.locator("img").click()
    assert text.input_value() == "" and opened.trouble == []
