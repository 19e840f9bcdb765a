import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from skimage.color import deltaE_cie76, rgb2lab

from adwf.report.brain_views import CORTEX_LABELS, SLICES_MM, tract_labels, tract_slices
from adwf.report.group.brains import Painting, draw_cortex, draw_tracts
from adwf.report.participant.canvas import Canvas
from adwf.report.participant.charts import round_limits
from adwf.report.participant.motion import motion_chart
from adwf.report.plots import report_style
from adwf.report.style import BLUE, COLOURS, VERMILION

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOUR_BLINDNESS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def parsed(canvas):
    return ElementTree.fromstring(canvas.svg("title"))


def tags(plot):
    """Where each tag stands in the saved figure, in shares of its width and height."""
    with report_style():
        drawing = parsed(plot)
    size = np.array(drawing.get("viewBox").split()[2:], float)
    places = {}
    for text in drawing.iterfind(".//{*}text[@x]"):
        places.setdefault(text.text, []).append([float(text.get("x")), float(text.get("y"))] / size)
    return {tag: sorted(map(tuple, found)) for tag, found in places.items()}


@quick
@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan)))
def test_an_axis_holds_its_values_and_wastes_little_room(values):
    known = [0, 1, *(value for value in values if value == value)]
    low, high = round_limits([0, 1, *values])
    assert low - 1e-6 <= min(known) and max(known) <= high + 1e-6 and high - low <= 2.5 * np.ptp(known)


@pytest.mark.parametrize("volumes", [7, 300])
def test_every_volumes_dot_stands_at_its_value_by_the_axes_grid(volumes):
    steps = np.random.default_rng(0).uniform(0, 4, volumes).round(1)
    zeros = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"] + [
        "displacement",
        "dropout_slices",
    ]
    rows = [dict.fromkeys(zeros, "0") | {"framewise_displacement": str(step)} for step in steps]
    drawing = parsed(motion_chart(rows))

    def heights(path):
        return [float(y) for y in re.findall(r"L \S+ (\S+)", path.get("d"))]

    panel = drawing.find(".//{*}g[@id='axes_3']")
    ticks = [group for group in panel.iterfind(".//{*}g") if group.get("id", "").startswith("ytick")]
    values = [float(tick.find(".//{*}text").text) for tick in ticks]
    scale = np.polyfit([heights(tick.find(".//{*}path"))[0] for tick in ticks], values, 1)
    (dots,) = [path for path in drawing.iterfind(".//{*}path") if "linecap: round" in path.get("style", "")]
    np.testing.assert_allclose(np.polyval(scale, heights(dots)), steps, atol=1e-4)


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
    light = np.array([to_rgb(colour) for colour in COLOURS]) ** 2.2
    seen = rgb2lab((light @ np.transpose(COLOUR_BLINDNESS[kind])).clip(0, 1) ** (1 / 2.2))
    assert min(deltaE_cie76(a, b) for a, b in itertools.combinations(seen, 2)) > 10


def test_the_slices_cut_every_tract_and_show_it_on_its_own_side_and_end():
    labels, _ = tract_slices()
    width = labels.shape[1] // len(SLICES_MM)
    places = {
        name: np.argwhere(labels == label) % [len(labels), width] for name, label in tract_labels().items()
    }
    assert len(places) == 50 and all(map(len, places.values()))
    for name, pixels in places.items():
        if name.endswith(("_L", "_R")):
            assert (pixels[:, 1].mean() < width / 2) == name.endswith("_L"), name
    assert places["Genu_of_corpus_callosum"][:, 0].max() < places["Splenium_of_corpus_callosum"][:, 0].min()


def test_a_tract_has_the_colour_of_its_value():
    values = {"Anterior_corona_radiata_L": -0.7, "Tapetum_R": 0.7}
    plot = draw_tracts([Painting("FA", values, {"Tapetum_R": "1"})], 1)
    image, (labels, _) = plot.figure.axes[-1].images[0].get_array(), tract_slices()
    for name, colour in zip(values, (BLUE, VERMILION), strict=True):
        assert np.abs(image[labels == tract_labels()[name]] - to_rgb(colour)).max() < 0.01
    assert np.ptp(image[labels == tract_labels()["Tapetum_L"]], axis=1).max() == 0 and "1" in tags(plot)


def test_every_cortical_region_shows_and_is_where_an_anatomist_expects_it():
    regions = sorted(CORTEX_LABELS)
    numbers = {region: str(index) for index, region in enumerate(regions)}
    places = tags(draw_cortex(Painting("Thickness", dict.fromkeys(regions, -0.5), numbers), 1))
    assert {str(index) for index in range(68)} <= places.keys()
    for region, view, left_half, upper_half in (
        ("lh_parstriangularis", 0, True, False),
        ("lh_entorhinal", 1, False, False),
        ("rh_precuneus", 2, False, True),
        ("rh_supramarginal", 3, True, True),
    ):
        ((x, y),) = places[str(regions.index(region))]
        assert (int(4 * x), 4 * x % 1 < 0.5, y < 0.44) == (view, left_half, upper_half), region
