"""Generic super-resolution networks, as TextZoom's code has them."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
