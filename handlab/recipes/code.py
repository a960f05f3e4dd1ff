"""The source code behind a stage, so that a change to it can be noticed."""

import ast
import hashlib
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

Checksums = dict[str, str]  # by module
_OUR_PACKAGES = ("handlab", "datamodules")


class _Source(NamedTuple):
    checksum: str
    imports: list[str]


class SourceCode:
    """Each module as it was when it was first asked for. Nothing is imported."""

    def __init__(self) -> None:
        self._source = cache(_read)

    def of(self, modules: Iterable[str]) -> Checksums:
        return {module: source.checksum for module in modules if (source := self._source(module))}

    def behind(self, modules: Iterable[str]) -> Checksums:
        """Those modules, and all that they import from their own packages, from ours, or from the user's folders."""
        pending, found = list(modules), set[str]()
        packages = {*_OUR_PACKAGES, *(module.partition(".")[0] for module in pending)}
        while pending:
            module = pending.pop()
            if module in found or not ((top := module.partition(".")[0]) in packages or _is_local(top)):
                continue
            found.add(module)
            pending += source.imports if (source := self._source(module)) else []
        return self.of(sorted(found))

    def changed_since(self, recorded: Checksums) -> list[str]:
        present = self.of(recorded)
        return [module for module, checksum in recorded.items() if present.get(module) != checksum]


def _read(module: str) -> _Source | None:
    """Comments, docstrings and layout do not count."""
    if (path := _path_of(module)) is None:
        return None
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return _Source("not Python", [])
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return _Source(hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:16], list(_imports(tree, package)))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """A name that is imported from a package may be a module too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _path_of(module: str) -> Path | None:
    top, *parts = module.split(".")
    for place in _places(top):
        base = place.joinpath(*parts)
        for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
            if path.is_file():
                return path
    return None


def _places(top: str) -> list[Path]:
    """A top-level package's folders, or a top-level module's path without its suffix."""
    try:
        spec = find_spec(top)
    except ValueError:  # a script's __main__ has no spec
        return []
    if spec is None or not (spec.submodule_search_locations or spec.has_location):
        return []
    return list(map(Path, spec.submodule_search_locations or [])) or [Path(str(spec.origin)).with_suffix("")]


def _is_local(top: str) -> bool:
    """Neither Python's own nor an installed library."""
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    places = [] if top in sys.stdlib_module_names else _places(top)
    return any(not any(map(place.is_relative_to, libraries)) for place in places)
