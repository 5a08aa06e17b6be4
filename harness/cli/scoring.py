"""Commands that run the protocol."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from .options import BatchSize, Data, Device, Force, Limit, Methods, NoTiming, Out, Recognizers, start
from .results import finish


def run_all(
    data: Data = None,
    method: Methods = None,
    recognizer: Recognizers = None,
    out: Out = Path(),
    limit: Limit = None,
    device: Device = None,
    batch_size: BatchSize = 32,
    no_timing: NoTiming = False,
    force: Force = False,
    save_images: Annotated[bool, Option("--save-images", help="Keep every output under results/.")] = False,
    eight_bit: Annotated[bool, Option("--eight-bit", help="Round outputs to 8 bits: another board.")] = False,
    unaligned_corners: Annotated[
        bool, Option("--unaligned-corners", help="grid_sample as on torch 1.4 and later: another board.")
    ] = False,
) -> None:
    """Score methods, store their records, and write the tables and the leaderboard."""
    from ..data import dataset
    from ..evaluation import scoring, session, team
    from ..records.schema import Protocol
    from ..records.store import Store

    protocol = Protocol(eight_bit=eight_bit, align_corners=not unaligned_corners)
    with team.assemble() as workers:
        bench = scoring.Bench(dataset.load(data, limit), protocol, start(device), batch_size, workers)
        run = session.Session(bench, Store(out), not no_timing, force, save_images)
        run.run(method or session.all_methods(), recognizer or [])
    finish([run])


def robustness(
    data: Annotated[Path, Option(metavar="DIR", help="Recognition LMDBs, such as IIIT5K, SVT, SVTP and CUTE80.")],
    method: Methods = None,
    recognizer: Recognizers = None,
    degradation: Annotated[
        list[str] | None, Option(metavar="SPEC", help="blur, or noise[:variance=150,seed=0]. Default: both.")
    ] = None,
    out: Out = Path(),
    limit: Limit = None,
    device: Device = None,
    batch_size: BatchSize = 32,
    force: Force = False,
) -> None:
    """Score methods, and no SR, on recognition sets under noise and blur (MTSR's Table 7)."""
    from ..data import dataset
    from ..data.robustness import degraded
    from ..evaluation import scoring, session, team
    from ..records.schema import NO_SR, Protocol
    from ..records.store import Store

    clean = dataset.load(data, limit, single_images=True)
    rows, runs = list(dict.fromkeys([NO_SR, *(method or session.all_methods())])), []
    with team.assemble() as workers:
        for pairs in [degraded(clean, spec) for spec in degradation or ("noise", "blur")]:
            bench = scoring.Bench(pairs, Protocol(), start(device), batch_size, workers)
            runs.append(session.Session(bench, Store(out), timed=False, force=force))
            runs[-1].run(rows, recognizer or [])
    finish(runs)


def verify(
    data: Data = None,
    method: Methods = None,
    recognizer: Annotated[list[str] | None, Option(metavar="SPEC", help="Repeatable. Default: all stored.")] = None,
    out: Out = Path(),
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Recompute only the first N of each subset.")] = None,
    device: Device = None,
) -> None:
    """Recompute the stored records of a data set, and compare. Writes nothing."""
    from ..evaluation.verify import verify as check
    from ..records.store import Store

    failed = False
    for reproduced, line in check(Store(out), data, method or [], recognizer or [], limit, start(device)):
        echo(line if reproduced else f"error: {line}", err=not reproduced)
        failed |= not reproduced
    raise Exit(int(failed))
