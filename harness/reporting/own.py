"""A table for the user's own paper, and its references."""

import re
from collections.abc import Sequence

from ..api import Citation
from ..records.record import Record
from ..records.schema import TEXTZOOM_SIZES, UPPER_BOUND
from . import measured, notes, papers, published
from .escaping import latex_text
from .published import PublishedRow
from .table import Cell, Number, Table, mark_best
from .view import View, names_in


def _key(citation: Citation) -> str:
    first_word = next((word for word in re.findall(r"\w+", citation.title) if len(word) > 3), "")
    return re.sub("[^a-z0-9]", "", f"{re.split(',| and ', citation.authors)[0]}{citation.year}{first_word}".lower())


def _entry(citation: Citation | str, name: str) -> str:
    if isinstance(citation, str):
        key = re.sub("[^a-z0-9]", "", name.lower()) or "method"
        return (
            citation.strip()
            if citation.lstrip().startswith("@")
            else f"@misc{{{key},\n  note = {{{latex_text(citation)}}}\n}}"
        )
    kind, venue = ("inproceedings", "booktitle") if "Conference" in citation.venue else ("article", "journal")
    fields = {"author": latex_text(citation.authors), "title": f"{{{latex_text(citation.title)}}}"}
    fields |= {venue: latex_text(citation.venue), "year": str(citation.year)}
    return f"@{kind}{{{_key(citation)},\n" + ",\n".join(f"  {k} = {{{v}}}" for k, v in fields.items()) + "\n}"


def bibliography(records: Sequence[Record], rows: Sequence[PublishedRow]) -> str:
    """The measured methods and their recognizers, and the places where the published rows were read."""
    networks = [network for record in records for network in (record.info.row, *record.info.recognizers)]
    entries = [_entry(network.citation, network.target) for network in networks if network.citation]
    for key in (key for row in rows for key in row.sources):
        source = published.load().sources[key]
        fields = f"title = {{{{{latex_text(source.title)}}}}},\n  url = {{{source.url}}},\n  key = {{{key}}}"
        entries.append(f"@misc{{source-{key.lower()},\n  {fields}\n}}")
    return "\n\n".join(dict.fromkeys(entries)) + "\n"


def table(view: View | None, records: Sequence[Record], rows: Sequence[PublishedRow]) -> Table:
    """Published rows share columns with measured ones only under released recognizers on the whole test set."""
    readings = [r for r in view.recognizers if any(names_in(record, r) for record in records)] if view else []
    comparable = [r for r in papers.released(view) if r in readings and view and view.board.is_textzoom]
    shared = {reading.columns[0].target: reading for reading in comparable}
    own_subsets = view.subsets if view else []
    apart = [] if shared or not rows else list(published.RECOGNIZERS)

    headers: measured.Headers = [(f"{name.upper()}†", part) for name in apart for part in (*TEXTZOOM_SIZES, "avg")]
    headers += [(reading.title, measured.subset_title(subset)) for reading in readings for subset in own_subsets]
    lines: list[list[Cell]] = []
    for row in rows:
        lines.append([f"{row.title}†", *(cell for name in apart for cell in _cells(row, name))])
        for reading in readings:
            name = reading.columns[0].target
            lines[-1] += _cells(row, name) if shared.get(name) == reading else [None] * len(own_subsets)
    for record in records:
        cells = [measured.accuracy_cell(record, reading, subset) for reading in readings for subset in own_subsets]
        title = view.row_title(record) if view else ""
        lines.append([title + " (measured)" * bool(rows and "†" in title), *[None] * (4 * len(apart)), *cells])
    keys = [*(row.key for row in rows), *(record.name for record in records)]
    mark_best([line for line, key in zip(lines, keys, strict=True) if key != UPPER_BOUND])

    footnotes = _published_notes(rows, kept_apart=bool(apart and records))
    footnotes += notes.footnotes(view, records) if view else []
    caption = f"Word accuracy (%) on {view.title if view else 'TextZoom'}"
    breaks = [len(rows)] if rows else []
    origin = view.origin if view else ""
    return Table(caption, ["Method", *headers], lines, [*footnotes, measured.BEST], breaks, origin, len(rows))


def _cells(row: PublishedRow, recognizer: str) -> list[Cell]:
    return [*map(Number, row.accuracy[recognizer][:3]), Number(row.weighted(recognizer))]


def _published_notes(rows: Sequence[PublishedRow], kept_apart: bool) -> list[str]:
    if not rows:
        return []
    origins = "; ".join(f"{row.title} from {', '.join(row.sources)}" for row in rows)
    found = [f"† Published on the whole TextZoom test set, not measured here: {origins}. Averages are recomputed."]
    for row in rows:
        if slips := [
            f"{row.accuracy[name][3]} for {name.upper()}" for name in published.RECOGNIZERS if row.slips(name)
        ]:
            found.append(f"The source prints {row.title}'s average as {', '.join(slips)}.")
        found += [f"{row.title}: {row.note}."] * bool(row.note)
    if kept_apart:
        found.append("Published and measured rows have other recognizers or data, so they are not ranked together.")
    return found + published.load().source_notes(list(rows))
