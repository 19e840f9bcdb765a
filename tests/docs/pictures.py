"""The pictures of the guides, taken from what their commands write: `python -m tests.docs.pictures FOLDER`.

It needs Chromium and Graphviz. What FOLDER holds from an earlier call is used again, which saves minutes.
"""

import io
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from adwf.simulate import PhantomSpec, simulate_scan
from tests.docs.manual import ROOT
from tests.docs.sandbox import furnish, run, steps

GUIDES, IMAGES = ROOT / "docs/guides", ROOT / "docs/images"
FAULTS = [{}, {"snr": 4}, {}, {"dropout": 0.12}, {}, {}, {"motion_mm": 5, "motion_deg": 4}, {}, {}, {}]
ANSWER = "#section-1 > :is(h2, .table, figure)"
# The page behind each picture, and the parts of it that are shown.
SHOTS = {
    "group-report": ("demo/derivatives/group/report.html", "header", ANSWER, "figure:has-text('cortex_2')"),
    "contact-sheet": ("derivatives/group/report.html", ".sheet"),
    "tables-report": ("results/report.html", ANSWER, "figure:has-text('figures/differences')"),
    "conversion-report": ("demo/conversion/report.html", ANSWER, "figure:has-text('kaplan_meier')"),
    "person-page": ("new_people/sub-101.html", "header", "#section-1", "figure"),
}


def follow_guides(folder):
    furnish(folder)
    for number, fault in enumerate(FAULTS, 1):
        name = f"sub-{number:02}"
        simulate_scan(replace(PhantomSpec(seed=number), **fault)).save(folder / f"bids/{name}/dwi/{name}_dwi")
    (folder / "exclude.txt").write_text("")
    for page in sorted(GUIDES.glob("*.md"), key=lambda page: page.stem != "first-cohort"):
        run(steps(page, on_demo=True) + steps(page, on_demo=False), folder)
    *python, code = steps(GUIDES / "nipype-graph.md", on_demo=False)[0]
    run([[*python, code + "graph.write_graph(graph2use='colored')"]], folder)
    shutil.copy(folder / "work/mine/graph.png", IMAGES / "nipype-graph.png")


def photograph(tab, file, *selectors):
    tab.goto(file.as_uri())
    for box in tab.locator(".sheet input").all()[:1]:
        box.check(force=True)
    shown = (part for selector in selectors for part in tab.locator(selector).all())
    parts, margin = [Image.open(io.BytesIO(part.screenshot())) for part in shown], 16
    size = (
        max(part.width for part in parts) + 2 * margin,
        sum(part.height + margin for part in parts) + margin,
    )
    picture, top = Image.new("RGB", size, "white"), margin
    for part in parts:
        picture.paste(part, (margin, top))
        top += part.height + margin
    return picture


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    follow_guides(folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1040, "height": 900})
        for name, (page, *selectors) in SHOTS.items():
            photograph(tab, folder / page, *selectors).save(IMAGES / f"{name}.png", optimize=True)
