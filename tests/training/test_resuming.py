import shlex
import sys
from contextlib import suppress
from unittest.mock import Mock

import pytest
import torch

from harness import weights
from harness.errors import TrainingError
from harness.training import loop
from tests.support import TORCHRUN, python
from tests.training.support import QUICK, as_arguments, train

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.mark.parametrize("recipe", ["paper", "bundled"])
def test_a_stopped_run_resumes_to_the_same_weights(root, nets, tmp_path, monkeypatch, recipe):
    arguments = {"spec": f"{nets}:Learned", "data": root, "recipe": recipe, "samples": 24, "batch_size": 4}
    whole, step = train(out=tmp_path / "whole", **arguments), loop.Trainer._step

    def stopping(self, model):
        if self.progress.step == 3:
            raise KeyboardInterrupt
        return step(self, model)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(loop.Trainer, "_step", stopping)
        train(out=tmp_path / "resumed", **arguments)
    assert train(out=tmp_path / "resumed", **arguments).path.read_bytes() == whole.path.read_bytes()
    with pytest.raises(TrainingError, match="other seed"):
        train(out=tmp_path / "resumed", seed=1, **arguments)


def test_weights_state_the_samples_that_their_run_has_seen(root, nets, tmp_path, monkeypatch):
    scores = [0.1, 0.2, KeyboardInterrupt, 0.15, KeyboardInterrupt, 0.1]
    monkeypatch.setattr(loop.Trainer, "_validate", Mock(side_effect=scores))
    arguments = {"spec": f"{nets}:Learned", "data": root, "out": tmp_path / "run", "samples": 8, "validations": 4}
    stages = []
    for _ in range(3):
        with suppress(KeyboardInterrupt):
            train(**arguments)
        stages.append(weights.read(*arguments["out"].glob("*.safetensors")))
    assert [(stage.training["samples"], stage.training["chosen_at"]) for stage in stages] == [(4, 4), (6, 4), (8, 4)]
    torch.testing.assert_close(stages[2].tensors, stages[0].tensors, rtol=0, atol=0)


@pytest.fixture
def run(root, nets, tmp_path):
    return {"spec": f"{nets}:Learned", "data": root, "out": tmp_path / "run"}


def test_a_new_run_never_replaces_weights(run):
    file = train(**run).path
    before = file.read_bytes()
    (run["out"] / "state.pt").unlink()
    with pytest.raises(TrainingError, match="would be replaced"):
        train(**run, seed=1)
    assert file.read_bytes() == before


def test_a_run_stopped_as_it_writes_its_first_weights_resumes(run, tmp_path, monkeypatch):
    keep = loop.Trainer._keep_best

    def stopping(*arguments):
        keep(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "_keep_best", stopping)
        train(**run)
    assert train(**run).path.read_bytes() == train(**run | {"out": tmp_path / "whole"}).path.read_bytes()


def test_a_run_whose_weights_were_moved_away_keeps_the_best_of_the_rest(run, monkeypatch):
    monkeypatch.setattr(loop.Trainer, "_validate", Mock(side_effect=[0.9, KeyboardInterrupt, 0.2, 0.3, 0.1]))
    with pytest.raises(KeyboardInterrupt):
        train(**run, samples=8, validations=4)
    (run["out"] / "Learned.safetensors").unlink()
    about = train(**run, samples=8, validations=4).training
    assert (about["score"], about["chosen_at"], about["samples"]) == (0.3, 6, 8)


def test_a_finished_run_without_its_weights_says_so(run):
    train(**run).path.unlink()
    with pytest.raises(TrainingError, match=r"finished.*Learned\.safetensors is missing"):
        train(**run)


@pytest.mark.parametrize("damage", ["cut short", "empty", "foreign"])
def test_an_unusable_state_is_named_and_kept(run, damage):
    file = train(**run).path.with_name("state.pt")
    if damage == "foreign":
        torch.save({"epoch": 3}, file)
    else:
        file.write_bytes(file.read_bytes()[: 1000 if damage == "cut short" else 0])
    before = file.read_bytes()
    with pytest.raises(TrainingError, match=r"state\.pt is not a whole training state"):
        train(**run)
    assert file.read_bytes() == before


def test_processes_that_do_not_share_the_state_are_refused(run, tmp_path, monkeypatch):
    budget = {"samples": 8, "validations": 4}
    monkeypatch.setattr(loop.Trainer, "_validate", Mock(side_effect=[0.1, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        train(**run | {"out": tmp_path / "machine0"}, **budget)
    command = [sys.executable, "-m", "harness", "train", run["spec"], "--data", str(run["data"]), "--device", "cpu"]
    script = f"{shlex.join(command + as_arguments(QUICK | budget))} --out machine$RANK"
    done = python(*TORCHRUN, "--no-python", "sh", "-c", script, cwd=tmp_path, check=False)
    assert done.returncode and "expected an --out that all machines share" in done.stderr
