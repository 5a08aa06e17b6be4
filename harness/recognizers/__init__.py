"""The text recognizers of the protocol."""

from pathlib import Path

BUNDLED = Path(__file__).parent / "weights"
