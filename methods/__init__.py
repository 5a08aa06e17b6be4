"""Super-resolution networks made for text."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
