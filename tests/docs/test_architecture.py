"""The rules of docs/architecture.md that can be read from the source."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import Counter

from tests.docs.manual import ROOT, table_rows

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in ROOT.glob("adwf/**/*.py")
}


def nodes(kind):
    return [
        (name, node) for name, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, kind)
    ]


def imports():
    """Each module with the full name of all that it imports, inside functions too."""
    for name, node in nodes(ast.ImportFrom):
        yield from ((name, f"{node.module}.{alias.name}") for alias in node.names)
    for name, node in nodes(ast.Import):
        yield from ((name, alias.name) for alias in node.names)


def test_imports_run_down_the_table():
    rows = [re.findall(r"`(\w+)`", cells[0]) for cells in table_rows(ROOT / "docs/architecture.md").values()]
    level = {package: index for index, row in enumerate(rows) for package in row}
    level |= {
        "__main__": -1,
        "nipype": level["interfaces"],
        "argparse": level["cli"],
        "__version__": len(rows),
    }
    upward = [
        (module, name)
        for module, name in imports()
        if name.startswith(("adwf.", "nipype", "argparse"))
        and level[name.removeprefix("adwf.").partition(".")[0]] < level[module.split(".")[1]]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    needs = {module: set() for module in MODULES}
    for module, name in imports():
        needs[module].add(name if name in MODULES else name.rpartition(".")[0])
    assert set(graphlib.TopologicalSorter(needs).static_order()) >= MODULES.keys()


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_private_is_taken_from_a_library():
    assert [name for _, name in imports() if re.search(r"\._[^_]", name)] == []
    own = {node.name for _, node in nodes(ast.FunctionDef)}
    own |= {node.attr for _, node in nodes(ast.Attribute) if isinstance(node.ctx, ast.Store)}
    own |= {node.id for _, node in nodes(ast.Name) if isinstance(node.ctx, ast.Store)}
    used = {node.attr for _, node in nodes(ast.Attribute) if re.match(r"_[^_]", node.attr)}
    assert used - own == {"_exit", "_replace"}  # os's and namedtuple's, which are public


def test_only_one_package_knows_the_names_of_stored_files():
    stored = re.compile(r"_dwimap|_morph\.|_status\.json|run\.json$|features\.json$|FormatVersion")
    texts = [(module, node.value) for module, node in nodes(ast.Constant) if isinstance(node.value, str)]
    knowing = {module for module, text in texts if " " not in text and stored.search(text)}
    assert {module for module in knowing if ".derivatives." not in module} == set()


def test_checking_a_dataset_loads_no_solver():
    code = "import sys, adwf.run.check; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
