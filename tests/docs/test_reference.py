"""The manual's links, and its statements about the code."""

import dataclasses
import pkgutil
import re

import pytest

from adwf import interfaces, workflows
from tests.docs.manual import PAGES, ROOT, anchors, links, table_rows
from tests.docs.option_tables import TABLES, refreshed

REFERENCE = table_rows(ROOT / "docs/python.md")


def names_in(cell):
    return set(re.findall(r"`(\w+)`", cell))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {ROOT / link.partition("#")[0] for link in links(PAGES[0])}


@pytest.mark.parametrize("name", interfaces.__all__)
def test_an_interfaces_ports_are_as_listed(name):
    interface, (_, _, inputs, outputs) = getattr(interfaces, name), REFERENCE[name]
    spec, (needed, _, optional) = interface.input_spec(), inputs.partition("[")
    assert names_in(needed) == set(spec.traits(mandatory=True))
    assert names_in(needed + optional) == set(spec.copyable_trait_names())
    assert names_in(outputs) == set(interface.output_spec().copyable_trait_names())


@pytest.mark.parametrize("name", ["init_dwi_wf", "init_anat_wf", "init_classification_wf"])
def test_a_builders_ports_are_as_listed(name):
    workflow = getattr(workflows, name)()
    for node, cell in zip(("inputnode", "outputnode"), REFERENCE[name][1:], strict=True):
        assert names_in(cell) == set(workflow.get_node(node).outputs.copyable_trait_names())


@pytest.mark.parametrize(
    "name", [name for name in REFERENCE if name.rpartition(".")[2][0].isupper() and "." in name]
)
def test_the_settings_are_as_listed(name):
    assert names_in(REFERENCE[name][1]) == {
        field.name for field in dataclasses.fields(pkgutil.resolve_name(name))
    }


@pytest.mark.parametrize("page", TABLES, ids=lambda page: page.name)
def test_the_tables_of_options_are_those_declared(page):
    assert page.read_text(encoding="utf-8") == refreshed(page), "Run python -m tests.docs.option_tables"
