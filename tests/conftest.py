import os
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

from harness import devices
from harness.cli import main
from harness.data import dataset
from harness.importing import imports_kept
from tests.support import NETWORKS, write_pairs

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def error(self):
        """The one line that names the cause."""
        assert self.code != 0
        (line,) = [line for line in self.err.splitlines() if line.startswith("error:")]
        return line


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The user's own downloads must not change what the tests run."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STISR_BENCH_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def own_imports():
    with imports_kept():
        yield


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        return Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code, out, err)

    return run


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("harness.reporting.figures.render", lambda view: ())


@pytest.fixture
def run_all(cli, no_figures):
    """A quick `run-all` of some methods, without figures."""

    def run(*methods, extra=(), recognizer="crnn-lite"):
        chosen = [word for method in methods for word in ("--method", method)]
        return cli("run-all", "--limit", 3, "--no-timing", "--recognizer", recognizer, *chosen, *extra)

    return run


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    """Each device present, set up as for scoring."""
    with devices.full_precision(chosen := devices.choose(request.param)):
        yield chosen


@pytest.fixture
def nets(tmp_path):
    """A researcher's file of networks."""
    file = tmp_path / "nets.py"
    file.write_text(NETWORKS)
    return file


@pytest.fixture(scope="session")
def sample():
    return dataset.load(None)


@pytest.fixture(scope="session")
def root(tmp_path_factory, sample):
    """A small data set laid out like TextZoom."""
    folder = tmp_path_factory.mktemp("data") / "Tiny"
    for subset, count in zip(sample.subsets, (5, 4, 3), strict=True):
        write_pairs(folder / "test" / subset.name, subset.take(range(count)))
    write_pairs(folder / "train1", sample.subsets[1].take(range(100, 140)))
    return folder


@pytest.fixture(scope="session")
def real():
    """A folder with data/TextZoom and checkpoints/tsrn_third_party.pth."""
    if not os.environ.get("STISR_BENCH_TEST_DATA"):
        pytest.skip("STISR_BENCH_TEST_DATA is not set")
    return Path(os.environ["STISR_BENCH_TEST_DATA"])
