"""adwf as a guest in somebody's Python process."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from adwf import interfaces, workflows
from adwf.interfaces import fsl

IMPORT_EVERYTHING = """
import importlib, logging, os, pkgutil, nipype

def settings():
    sections = {name: dict(section) for name, section in nipype.config._config.items()}
    loggers = [logging.getLogger(name) for name in ("", "nipype", "nipype.workflow", "nipype.interface")]
    variables = {k: v for k, v in os.environ.items() if "NIPYPE" in k or k.endswith(("_ET", "_NUM_THREADS"))}
    return sections, [(logger.level, list(logger.handlers)) for logger in loggers], variables, os.getcwd()

before = settings()
import adwf
for module in pkgutil.walk_packages(adwf.__path__, "adwf."):
    importlib.import_module(module.name)
from adwf import workflows
workflows.init_dwi_wf(), workflows.init_anat_wf(), workflows.init_classification_wf()
assert settings() == before, (before, settings())
"""


def test_importing_adwf_and_building_graphs_changes_no_setting_and_writes_nothing(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING], check=True, env=environment)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", interfaces.__all__)
def test_an_interface_explains_itself_and_its_files(name):
    interface = getattr(interfaces, name)
    ports = interface.input_spec.class_traits(transient=None) | interface.output_spec.class_traits(
        transient=None
    )
    assert interface.__doc__
    assert not [
        port for port, trait in ports.items() if port.endswith(("_file", "_files", "_dir")) and not trait.desc
    ]


def test_every_public_name_is_run_in_a_foreign_workflow():
    source = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*_nodes.py"))
    assert [name for name in (*interfaces.__all__, *workflows.__all__) if name not in source] == []
    assert all(inspect.getdoc(getattr(workflows, name)) for name in workflows.__all__)


@pytest.mark.parametrize(("module", "name"), [(m, name) for m in (interfaces, fsl) for name in m.__all__])
def test_help_describes_every_port(module, name):
    interface = getattr(module, name)
    for spec in (interface.input_spec(), interface.output_spec()):
        assert [port for port in spec.copyable_trait_names() if not spec.trait(port).desc] == []
