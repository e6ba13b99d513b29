"""Defer the library imports that are slow and that a homework seldom uses."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator

# scikit-learn imports these at start-up, and few of its functions call them.
_LAZY_SCIPY_PACKAGES = ("scipy.integrate", "scipy.interpolate", "scipy.optimize", "scipy.stats")
# SciPy loads these by reading every attribute of `numpy`. The first one imports pytest.
_LAZY_NUMPY_MODULES = ("testing", "f2py")


def defer_numpy_submodules(cell_sources: list[str]) -> None:
    """Make NumPy's slow submodules load on first use, unless one of `cell_sources` names SciPy."""
    if not _mentions_scipy(cell_sources):
        for name in _LAZY_NUMPY_MODULES:
            _register_lazy_submodule("numpy", name)


@contextlib.contextmanager
def defer_unused_imports(cell_sources: list[str]) -> Iterator[None]:
    """Within the block, also defer SciPy's slow packages, unless one of `cell_sources` names SciPy.

    Otherwise an `import scipy.stats` inside a student's function would execute SciPy's modules,
    which the checker's tracer records as a call to SciPy.
    """
    if _mentions_scipy(cell_sources):
        yield
        return
    defer_numpy_submodules(cell_sources)
    sys.set_lazy_imports_filter(_is_deferred_import)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports("normal")
        sys.set_lazy_imports_filter(None)


def _mentions_scipy(cell_sources: list[str]) -> bool:
    return any("scipy" in source for source in cell_sources)


def _is_deferred_import(importer: str | None, module: str, names: tuple[str, ...] | None) -> bool:
    imported = [f"{module}.{name}" for name in names] if names else [module]
    is_sklearn = (importer or "").startswith("sklearn.")
    return is_sklearn and any(name.startswith(_LAZY_SCIPY_PACKAGES) for name in imported)


def _register_lazy_submodule(package: str, name: str) -> None:
    """Create the module `package.name`, to be executed on first access to an attribute."""
    qualified_name = f"{package}.{name}"
    spec = None if qualified_name in sys.modules else importlib.util.find_spec(qualified_name)
    if spec and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[qualified_name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(sys.modules[package], name, module)
