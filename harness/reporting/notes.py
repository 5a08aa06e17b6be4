"""What has to be said beside a result."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..records.record import Record
from ..records.schema import NO_SR, Network, stages
from .view import View, accuracy

FAR_BELOW_PSNR, FAR_BELOW_ACCURACY = 3, 10  # dB and points
SHORT_RUN = 500_000  # samples; TSRN's paper trains on 8.7 million


def _stage(about: dict[str, Any]) -> str:
    if "samples" not in about:
        return "training that is not recorded"
    teacher = f", text-focus loss from {about['teacher']}" if about.get("teacher") else ""
    return f"{about['samples']:,} samples of {about.get('data')}, recipe {about.get('recipe')}{teacher}"


def training(network: Network) -> str:
    """The data and the budget of each run, in a few words."""
    if not network.training:
        return "training not recorded" if network.weights_sha256 else ""
    return ", after ".join(map(_stage, stages(network.training)))


def budget(network: Network) -> int:
    """The samples of all the runs behind the weights; 0 unless each is known."""
    counts = [stage.get("samples", 0) for stage in stages(network.training)]
    return sum(counts) if all(counts) else 0


def _budgets(records: Sequence[Record]) -> list[int]:
    return sorted({budget(record.info.row) for record in records} - {0})


def budget_warnings(records: Sequence[Record]) -> list[str]:
    """Against reading a gap in training as one between architectures, or short runs as the papers' models."""
    budgets, found = _budgets(records), []
    if len(budgets) > 1:
        found.append(
            f"Training budgets differ, from {budgets[0]:,} to {budgets[-1]:,} samples: "
            "a gap between rows with different budgets does not compare their architectures."
        )
    if budgets and budgets[0] < SHORT_RUN:
        found.append(
            "Published models train on millions of samples; rows with far fewer do not show what their method can do."
        )
    return found


def label(view: View, record: Record) -> str:
    """A row's name in a figure, which has no footnotes: with its budget, where the board's differ, and any caution."""
    title = view.row_title(record)
    if (samples := budget(record.info.row)) and len(_budgets(view.records)) > 1:
        title += f" ({samples if samples % 1000 else f'{samples // 1000}k'})"
    return title + " (!)" * bool(cautions(view, record))


def label_key(view: View) -> str:
    """The line of a caption that explains `label`."""
    keys = ["In brackets: training samples"] * (len(_budgets(view.records)) > 1)
    keys += ["(!): see the accuracy table's cautions"] * any(cautions(view, record) for record in view.records)
    return "\n" + ". ".join(keys) if keys else ""


def _seen_subsets(view: View, network: Network) -> str:
    """The names of the scored subsets that `train` was given in any run behind the weights."""
    runs = stages(network.training)
    seen = [mark for run in runs for mark in (run.get("data_fingerprint"), *run.get("subset_fingerprints", ()))]
    return ", ".join(subset.name for subset in view.board.subsets if subset.fingerprint in seen)


def cautions(view: View, record: Record) -> list[str]:
    """Signs that something is wrong with a row rather than weak."""
    found = [
        f"{network.title} was trained or selected on the scored images ({seen})"
        for network in (record.info.row, *record.info.recognizers)
        if (seen := _seen_subsets(view, network))
    ]
    if (gap := record.info.bicubic_psnr - record.value("psnr")) > FAR_BELOW_PSNR and record.name != NO_SR:
        found.append(f"PSNR is {gap:.1f} dB below BICUBIC; check the output's range and channel order")
    ours, baseline = (accuracy(row, view.headline) for row in (record, view.baseline))
    if ours and baseline and baseline.low - ours.high > FAR_BELOW_ACCURACY:
        found.append(f"accuracy is {baseline.value - ours.value:.0f} points below BICUBIC")
    for name in record.columns:
        ((text, count),) = Counter(record.samples[name].tolist()).most_common(1)
        if count >= max(3, 0.9 * len(record.samples)) and record.correct[name].mean() < 0.5:
            found.append(f"{name} says the same ({text!r}) for {count} of {len(record.samples)} images")
    return found


def _grouped(statements: Sequence[tuple[str, str]]) -> list[str]:
    """One sentence for all the subjects that share a statement."""
    subjects: dict[str, list[str]] = {}
    for subject, statement in statements:
        if statement:
            subjects.setdefault(statement, []).append(subject)
    return [f"{', '.join(names)}: {statement}." for statement, names in subjects.items()]


def footnotes(view: View, records: Sequence[Record], recognizers: bool = True) -> list[str]:
    """The data, each row's training, reimplementations and cautions, and the recognizers' origin."""
    sizes = ", ".join(f"{subset.name} {subset.size:,}" for subset in view.board.subsets)
    kind = "Synthetic data: these figures say nothing about real photographs. " * view.board.synthetic
    titled = [(view.row_title(record), record) for record in records]
    statements = [(title, training(record.info.row)) for title, record in titled]
    statements += [(title, note) for title, record in titled for note in record.info.row.note.split("; ")]
    statements += [(f"Caution, {title}", text) for title, record in titled for text in cautions(view, record)]
    for reading in view.recognizers if recognizers else ():
        if reading.columns[0].training:
            statements.append(
                (reading.title, f"{training(reading.columns[0])}; not comparable with published accuracy")
            )
    opening = f"{kind}Images: {sizes}; averages are weighted by size."
    return [opening, *_grouped(statements), *budget_warnings(records)]


def command(view: View, record: Record) -> str:
    """What reproduces a row."""
    board, row = view.board, record.info.row
    if row.target.startswith("python:"):
        return f"harness.evaluate(model, data=DIR, name={row.name!r}).save()"
    words = ["robustness", "--degradation", board.degradation] if board.degradation else ["run-all"]
    words += [] if board.data == "sample" and board.synthetic else ["--data", "DIR"]
    words += ["--method", row.spec, *(w for column in record.info.recognizers for w in ("--recognizer", column.spec))]
    words += ["--limit", str(board.limit)] * bool(board.limit) + ["--eight-bit"] * board.protocol.eight_bit
    return "python -m harness " + shlex.join(words + ["--unaligned-corners"] * (not board.protocol.align_corners))
