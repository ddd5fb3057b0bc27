"""The benchmarks are too slow for the suite, so a moved name could break them unseen."""

import ast
import pkgutil

from tests.support import ROOT

OURS = ("model_store", "worker", "tests")


def test_what_the_benchmarks_import_from_the_project_is_there():
    names = [
        f"{node.module}.{each.name}"
        for file in ROOT.glob("benchmarks/*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(OURS)
        for each in node.names
    ]
    assert names
    assert None not in map(pkgutil.resolve_name, names)
