"""The test environment holds more than a plain install does, which would hide a missing line."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
PLAIN = SETTINGS["project"]["dependencies"]
EXTRAS = SETTINGS["project"]["optional-dependencies"]


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    extra_of = {"train": "train", "gallery": "postgres", "cluster": "ray"}
    providers, undeclared = packages_distributions(), set()
    package = ROOT / "src" / "inkmatch"
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0]
        declared = names(PLAIN + EXTRAS.get(extra_of.get(part), []))
        for module in set(imports(path)) - sys.stdlib_module_names - {"inkmatch"}:
            if not declared & names(providers.get(module, [module])):
                undeclared.add((part, module))
    assert not undeclared


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    for group in (PLAIN, *EXTRAS.values(), *SETTINGS["dependency-groups"].values()):
        for requirement in map(Requirement, group):
            assert versions[canonicalize_name(requirement.name)] in requirement.specifier
