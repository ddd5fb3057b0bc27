"""Imports run one way, and a name means one thing."""

import ast
import graphlib
from collections import Counter, defaultdict

import pytest

from tests.support import ROOT

PACKAGES = ("model_store", "worker")


def nodes(package, kinds):
    for path in sorted((ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kinds):
                yield path.relative_to(ROOT), node


def imports(package):
    """Each file with the dotted names that it imports, inside functions too."""
    for path, node in nodes(package, (ast.Import, ast.ImportFrom)):
        assert not getattr(node, "level", 0), f"{path} has a relative import"
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from ((path, prefix + alias.name) for alias in node.names)


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


@pytest.mark.parametrize("package", PACKAGES)
def test_no_sub_packages_import_each_other_even_through_a_third(package):
    uses = defaultdict(set)
    for path, name in imports(package):
        top, part, *_ = *name.split("."), ""
        if top == package and (ROOT / package / part).is_dir() and part != path.parts[1]:
            uses[path.parts[1]].add(part)

    assert uses
    graphlib.TopologicalSorter(uses).prepare()


def test_the_model_knows_nothing_of_kafka_http_or_the_command_line():
    used = {name.partition(".")[0] for _, name in imports("model_store")}

    assert not used & {"worker", "click", "rich", "kafka", "confluent_kafka", "prometheus_client"}


@pytest.mark.parametrize("package", PACKAGES)
def test_no_two_files_share_a_name(package):
    assert repeated(path.name for path in (ROOT / package).rglob("[!_]*.py")) == []


@pytest.mark.parametrize("package", PACKAGES)
def test_no_two_classes_share_a_name(package):
    assert repeated(node.name for _, node in nodes(package, ast.ClassDef)) == []
