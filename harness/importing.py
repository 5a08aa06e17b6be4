"""Importing a researcher's file. Two projects often have modules of one name, and each must get its own."""

import hashlib
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

_added: dict[str, Path] = {}  # the entries of sys.path that came with a file, and that file's folder
_parked: dict[Path, dict[str, ModuleType]] = defaultdict(dict)  # by folder; some modules cannot be imported twice


def import_file(path: Path) -> ModuleType:
    """Runs the file anew. As for a script, the modules beside it come first."""
    folder = path.parent
    own = [entry for entry, owner in _added.items() if owner == folder]
    others = [entry for entry in _added if entry not in own and entry in sys.path]
    _withdraw(others)
    standard = [] if folder == Path.cwd() else [sysconfig.get_path("stdlib")]  # a profile.py must not break torch
    before, search = {*standard, *sys.path}, [*standard, str(folder), *sys.path, *own]
    for name, (home, *_) in _loaded().items():
        if home != folder and _homes(PathFinder.find_spec(name, search))[:1] == [folder]:
            _park(name, home)
    sys.path[:] = search
    for entry in (str(folder), *own):
        sys.modules.update(_parked.pop(Path(entry).resolve(), {}))
    name = f"_stisr_{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    try:
        # From the source, since cached bytecode misses an edit of equal length within one second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        _added.update({entry: folder for entry in sys.path if entry not in before})
        sys.path[:] = dict.fromkeys([*sys.path, *others])  # an earlier network may still import from its own
    return module


@contextmanager
def imports_kept() -> Iterator[None]:
    """Afterwards, the caller's imports find what they found before."""
    path, modules = list(sys.path), dict(sys.modules)
    try:
        yield
    finally:
        _withdraw([entry for entry in _added if entry not in path])
        sys.path[:] = dict.fromkeys([*path, *sys.path])
        sys.modules.update(modules)


def _withdraw(entries: list[str]) -> None:
    folders = {Path(entry).resolve() for entry in entries}
    for name, homes in _loaded().items():
        for home in folders.intersection(homes):
            _park(name, home)
    sys.path[:] = [entry for entry in sys.path if entry not in entries]


def _park(package: str, home: Path) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        _parked[home][name] = sys.modules.pop(name)


def _loaded() -> dict[str, list[Path]]:
    """The top-level modules that are not libraries, with their folders."""
    libraries = {Path(entry).resolve() for entry in (*site.getsitepackages(), site.getusersitepackages())}
    exempt = {*sys.stdlib_module_names, "__main__", __package__}
    return {
        name: homes
        for name, module in list(sys.modules.items())
        if "." not in name and name not in exempt
        if (homes := _homes(getattr(module, "__spec__", None))) and libraries.isdisjoint(homes)
    }


def _homes(spec: ModuleSpec | None) -> list[Path]:
    """The folder that holds a top-level module. A package with no `__init__.py` can have several."""
    if spec is None:
        return []
    places = spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
    return [Path(place).parent.resolve() for place in places]
