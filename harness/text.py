"""The protocol's string filter."""

import re
import string

ALPHABET = string.digits + string.ascii_lowercase
_OTHER = re.compile("[^0-9a-zA-Z]")


def normalise(text: str) -> str:
    """What is compared: 0-9a-z. Non-ASCII goes before lower-casing, so the Kelvin sign is no `k`."""
    return _OTHER.sub("", text).lower()
