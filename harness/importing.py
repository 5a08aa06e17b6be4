"""Importing a researcher's file. Two projects often have modules of one name, and each must get its own."""

import hashlib
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

_added: dict[str, Path] = {}  # the entries of sys.path that came with a file, and that file's folder
_parked: dict[Path, dict[str, tuple[ModuleType, int | None]]] = defaultdict(dict)  # by folder and name


def import_file(path: Path) -> ModuleType:
    """Runs the file anew. As for a script, the modules beside it come first."""
    folder = path.parent
    own = [entry for entry, owner in _added.items() if owner == folder]
    others = [entry for entry in _added if entry not in own and entry in sys.path]
    _withdraw(others)
    standard = [] if folder == Path.cwd() else [sysconfig.get_path("stdlib")]  # a profile.py must not break torch
    before, search = {*standard, *sys.path}, [*standard, str(folder), *sys.path, *own]
    for name, home in _loaded().items():
        if home != folder and _home(PathFinder.find_spec(name, search)) == folder:
            _park(name, home)
    sys.path[:] = search
    for entry in (str(folder), *own):
        _unpark(Path(entry).resolve())
    name = f"_stisr_{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    try:
        with chdir(Path.cwd()):  # it may move to its own folder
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
    if not entries:
        return
    folders = {Path(entry).resolve() for entry in entries}
    for name, home in _loaded().items():
        if home in folders:
            _park(name, home)
    sys.path[:] = [entry for entry in sys.path if entry not in entries]


def _park(package: str, home: Path) -> None:
    """Sets modules aside instead of dropping them, since some cannot be imported twice."""
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        module = sys.modules.pop(name)
        _parked[home][name] = module, _modified(module)


def _unpark(home: Path) -> None:
    """After an edit to any of them, all are imported anew."""
    parked = _parked.pop(home, {})
    if all(_modified(module) == then for module, then in parked.values()):
        sys.modules.update({name: module for name, (module, _) in parked.items()})


def _modified(module: ModuleType) -> int | None:
    file = Path(getattr(module, "__file__", None) or "")
    return file.stat().st_mtime_ns if file.is_file() else None


def _loaded() -> dict[str, Path]:
    """The top-level names that are not libraries, each with the folder that its first file came from."""
    libraries = {Path(entry).resolve() for entry in (*site.getsitepackages(), site.getusersitepackages())}
    homes: dict[str, Path | None] = dict.fromkeys([*sys.stdlib_module_names, "__main__", "harness"])
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if package not in homes and (spec := getattr(module, "__spec__", None)) and spec.has_location:
            homes[package] = _home(spec)
    return {name: home for name, home in homes.items() if home and home not in libraries}


def _home(spec: ModuleSpec | None) -> Path | None:
    """The entry of sys.path under which a module is found."""
    if spec is None:
        return None
    place = next(iter(spec.submodule_search_locations or [str(spec.origin)]))
    return Path(place).absolute().parents[spec.name.count(".")].resolve()
