import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.color import deltaE_cie76, rgb2lab

from adwf.report.drawing.axes import Legend, linear
from adwf.report.drawing.canvas import BLUE, COLOURS, WIDTH, Canvas, rgb
from adwf.report.drawing.cortex import cortex_regions, draw_cortex
from adwf.report.drawing.marks import Mark
from adwf.report.drawing.tracts import draw_tracts, tract_names

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOUR_BLINDNESS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def parsed(canvas):
    return ElementTree.fromstring(canvas.svg("title"))


def tags(draw, region):
    """Where a region's tag stands, in shares of the drawing's width and height."""
    canvas = draw([Mark(region, BLUE, "tag")], Legend({}))
    texts = (text for text in parsed(canvas).iterfind("{*}text") if text.text == "tag")
    return [(float(text.get("x")) / WIDTH, float(text.get("y")) / canvas.height) for text in texts]


@quick
@given(st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 6)) | st.just(np.nan)), st.booleans())
def test_a_scale_holds_its_values_between_a_few_distinct_ticks(values, whole):
    scale = linear(values, whole=whole)
    assert all(-1e-6 <= scale.share(value) <= 1 + 1e-6 for value in values if value == value)
    assert 2 <= len(set(scale.ticks.values())) == len(scale.ticks) <= 8


@quick
@given(st.text())
def test_any_text_gives_well_formed_svg(text):
    canvas = Canvas(10)
    canvas.text(0, 0, text)
    (element,) = parsed(canvas).findall("{*}text")
    assert not text.isprintable() or (element.text or "") == text


@pytest.mark.parametrize("seed", range(3))
def test_outlines_are_exactly_the_borders_between_labels(seed):
    labels = np.random.default_rng(seed).integers(3, size=(5, 7))
    canvas = Canvas(10)
    canvas.outline(labels, 0, 0, 7, 5)
    drawn = set()
    for x, y, way, length in re.findall(r"M(\d+) (\d+)([hv])(\d+)", parsed(canvas).find("{*}path").get("d")):
        drawn |= {(way, int(y) + i * (way == "v"), int(x) + i * (way == "h")) for i in range(int(length))}
    at = dict(np.ndenumerate(labels))
    assert drawn == {
        (way, y, x)
        for y, x in np.ndindex(6, 8)
        for way, before in (("h", (y - 1, x)), ("v", (y, x - 1)))
        if at.get((y, x), 0) != at.get(before, 0)
    }


@pytest.mark.parametrize("kind", COLOUR_BLINDNESS)
def test_colours_stay_apart_for_colour_blind_readers(kind):
    light = (np.array([rgb(colour) for colour in COLOURS]) / 255) ** 2.2
    seen = rgb2lab((light @ np.transpose(COLOUR_BLINDNESS[kind])).clip(0, 1) ** (1 / 2.2))
    assert min(deltaE_cie76(a, b) for a, b in itertools.combinations(seen, 2)) > 10


def test_tracts_are_drawn_on_their_own_side_and_end():
    (axial, coronal, sagittal) = tags(draw_tracts, "Anterior_corona_radiata_L")
    assert axial[0] < 1 / 6 and axial[1] < 0.5 and coronal[0] < 1 / 2 and sagittal[0] > 5 / 6
    (axial, coronal, sagittal) = tags(draw_tracts, "Tapetum_R")
    assert axial[0] > 1 / 6 and axial[1] > 0.5 and coronal[0] > 1 / 2 and sagittal[0] < 5 / 6


@pytest.mark.parametrize(
    ("region", "view", "left_half", "upper_half"),
    [
        ("lh_parstriangularis", 0, True, True),
        ("lh_entorhinal", 1, False, False),
        ("rh_precuneus", 2, False, True),
        ("rh_inferiorparietal", 3, True, True),
    ],
)
def test_cortical_regions_are_where_an_anatomist_expects_them(region, view, left_half, upper_half):
    ((x, y),) = tags(draw_cortex, region)
    assert (int(4 * x), 4 * x % 1 < 0.5, y < 0.55) == (view, left_half, upper_half)


@pytest.mark.parametrize(("draw", "regions"), [(draw_cortex, cortex_regions), (draw_tracts, tract_names)])
def test_no_region_is_hidden_in_every_view(draw, regions):
    canvas = draw([Mark(region, BLUE, region) for region in regions()], Legend({}))
    assert set(regions()) <= set(parsed(canvas).itertext())
