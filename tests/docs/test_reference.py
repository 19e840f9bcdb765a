"""The manual's links, and its statements about the code."""

import ast
import dataclasses
import pkgutil
import re

import pytest

from adwf import interfaces, workflows
from tests.docs.manual import PAGES, ROOT, anchors, links, table_rows

REFERENCE = table_rows(ROOT / "docs/python.md")


def names_in(cell):
    return set(re.findall(r"`(\w+)`", cell))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= {link.partition("#")[0] for link in links(PAGES[0])}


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


def test_imports_run_down_the_architectures_table():
    rows = [names_in(cells[0]) for cells in table_rows(ROOT / "docs/architecture.md").values()]
    level = {package: index for index, row in enumerate(rows) for package in row} | {"nipype": 2.5}
    upward = []
    for path in ROOT.glob("adwf/*/**/*.py"):
        package = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and package in level:
                imported = node.module.removeprefix("adwf.").partition(".")[0]
                if node.module.startswith(("adwf.", "nipype")) and level.get(imported, 99) < level[package]:
                    upward.append((path.name, node.module))
    assert upward == []
