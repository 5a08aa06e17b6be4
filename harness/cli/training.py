"""Commands that train."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ..errors import SpecError
from ..spec import Spec, assignments
from .options import Device, Limit, NoTiming, Out, Recognizers, Settings, start


def train(
    spec: Annotated[str, Argument(help="A method or a recognizer. With weights=, training starts from them.")],
    data: Annotated[Path, Option(metavar="DIR", help="A TextZoom root or training folders. Test data is never read.")],
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="paper (the default for methods), bundled or text-focus.")
    ] = None,
    settings: Settings = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/<name>.")] = None,
    device: Device = None,
) -> None:
    """Train a network. Run the same command again to go on after a stop."""
    from ..training import loop

    start(device)
    echo(f"Weights: {loop.train(Spec.parse(spec), data, out, recipe, assignments(settings or []), device)}")


def ablate(
    study: Annotated[str, Argument(help="`list` shows them.")],
    data: Annotated[Path | None, Option(metavar="DIR", help="A TextZoom root, with training and test folders.")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="bundled or paper.")] = "bundled",
    settings: Settings = None,
    recognizer: Recognizers = None,
    out: Out = Path(),
    limit: Limit = None,
    device: Device = None,
    no_timing: NoTiming = False,
    no_training: Annotated[bool, Option("--no-training", help="Only parameters and FPS.")] = False,
) -> None:
    """Train and score each variant of a study, and fill its table. Resumes."""
    from ..data import dataset
    from ..evaluation import scoring, session
    from ..records.schema import Protocol
    from ..records.store import Store
    from ..reporting import build
    from ..training import ablation

    labels, store, failed = ablation.variants_of(study), Store(out, study), False
    if data is None and not no_training:
        raise SpecError("ablate needs data to train on; expected --data DIR, or --no-training")
    if no_training or not (store.results / "study.json").exists():
        ablation.measure(study, out, start(device), timed=not no_timing)
    if data and not no_training:
        run = session.Session(scoring.Bench(dataset.load(data, limit), Protocol(), start(device)), store, timed=False)
        for label in labels:
            spec = ablation.train_variant(study, label, data, out, recipe, assignments(settings or []), device)
            run.run([spec], recognizer or [])
        failed = bool(run.failures)
    echo(build.study_table(build.write_all(out), study).text())
    raise Exit(int(failed))
