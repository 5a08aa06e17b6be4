"""STISR Bench: one protocol for scene text image super-resolution."""

from typing import TYPE_CHECKING, Any

from .api import Citation, Method, Recognizer
from .errors import HarnessError

if TYPE_CHECKING:
    from .evaluation.interface import evaluate

__all__ = ["Citation", "HarnessError", "Method", "Recognizer", "evaluate"]


def __getattr__(name: str) -> Any:
    """Import torch only once `evaluate` is asked for."""
    if name == "evaluate":
        from .evaluation.interface import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
