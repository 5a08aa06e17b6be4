"""Errors whose message is meant for the user: one line, with the cause and what was expected."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    """Base of every expected failure."""


class SpecError(HarnessError):
    """A wrong name or option."""


class DataError(HarnessError):
    """Missing, damaged or ambiguous data."""


class WeightsError(HarnessError):
    """A checkpoint that is absent, unreadable or made for another network."""


class OutputError(HarnessError):
    """A network whose output the protocol cannot score."""


class RecordError(HarnessError):
    """A stored record that cannot be read, or must not be replaced."""


class TrainingError(HarnessError):
    """A training run that cannot start or go on."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SpecError:
    """The error for a name that is not among `known`."""
    choices = list(known)
    close = get_close_matches(name.lower(), choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return SpecError(f"unknown {kind} {name!r}{hint}; expected one of: {', '.join(choices) or 'none'}")


def describe(error: BaseException) -> str:
    """Any error as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, HarnessError) else f"{type(error).__name__}: {text}"
