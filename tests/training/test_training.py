import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import harness
from harness import weights
from harness.data import dataset
from harness.errors import TrainingError
from harness.reporting import notes
from harness.spec import Spec
from harness.training import ablation, alignment, batches
from tests.support import close, reference_tensors, torchrun
from tests.training.support import QUICK, as_arguments, train


@pytest.mark.parametrize(
    ("precision", "native", "told"), [("bfloat16", False, True), ("bfloat16", True, False), ("float32", False, False)]
)
def test_emulated_bfloat16_is_pointed_out(cli, root, nets, no_plots, monkeypatch, precision, native, told):
    processor = {"architecture": "x86_64", "avx512_bf16": native, "amx_bf16": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: processor)
    settings = as_arguments(QUICK | {"precision": precision})
    done = cli("train", "nets.py:Learned", "--data", root, "--device", "cpu", *settings)
    assert done.code == 0 and ("--set precision=float32" in done.err) == told


def test_training_learns_and_never_reads_test_data(cli, run_all, root):
    data = shutil.copytree(root, Path("data"))
    for file in data.glob("test/*/data.mdb"):
        file.write_bytes(b"not to be opened")
    settings = as_arguments({"samples": 240, "validations": 3, "precision": "float32", "seed": 5})
    assert cli("train", "srcnn", "--data", data, "--recipe", "bundled", *settings).code == 0
    assert {"log.csv", "loss.png", "samples.png"} <= {path.name for path in Path("runs/srcnn").iterdir()}
    scores, about = (
        pd.read_csv("runs/srcnn/log.csv").score.dropna(),
        weights.read(Path("runs/srcnn/srcnn.safetensors")).training,
    )
    assert scores.iloc[-1] > scores.iloc[0] and about["score"] == round(scores.max(), 4) and about["seed"] == 5
    footnote = "240 samples of train1 (32 pairs) + generated words, recipe bundled"
    assert footnote in run_all("srcnn:weights=runs/srcnn/srcnn.safetensors").out


def test_scores_on_training_data_get_a_caution(cli, root, tmp_path, no_plots):
    for name, source in (("signs", "easy"), ("labels", "hard")):
        shutil.copytree(root / "test" / source, tmp_path / "mine" / name)
    first = train("srcnn", tmp_path / "mine", tmp_path / "first")
    tuned = train(f"srcnn:weights={first.path}", root, tmp_path / "tuned")
    reader = train("crnn-lite", tmp_path / "mine/signs", tmp_path / "reader", "bundled")

    def notes_of(data, method, recognizer="crnn-lite"):
        done = cli("run-all", "--data", data, "--method", method, "--recognizer", recognizer, "--no-timing", "--force")
        assert done.code == 0
        return " ".join(done.out.split())

    assert "trained or selected on the scored images (labels, signs)" in notes_of("mine", f"srcnn:weights={first.path}")
    assert "scored images (easy, hard)" in notes_of(root, f"srcnn:weights={tuned.path}")
    assert "scored images" not in notes_of(root / "test/medium", f"srcnn:weights={tuned.path}")
    assert "CRNN-lite was trained or selected on the scored images (signs)" in notes_of(
        "mine/signs", "bicubic", f"crnn-lite:weights={reader.path}"
    )
    notes_of("mine", "bicubic")
    assert "scored images (labels, signs)" in " ".join(cli("compare", "srcnn", "bicubic").out.split())


def test_two_processes_train_as_one_even_with_an_unused_layer(root, nets, tmp_path, no_plots):
    spec = f"{nets}:SkipsALayer"
    one = train(spec, root, tmp_path / "one", samples=12, batch_size=4)
    settings = as_arguments(QUICK | {"samples": 12, "batch_size": 4})
    torchrun("train", spec, "--data", root, "--device", "cpu", "--out", "two", *settings, cwd=tmp_path)
    for key, tensor in weights.read(*(tmp_path / "two").glob("*.safetensors")).tensors.items():
        assert (tensor - one.tensors[key]).float().abs().mean() < 1e-6


def test_a_network_that_relies_on_its_memory_layout_trains(root, nets, tmp_path, no_plots):
    assert train(f"{nets}:Flattens", root, tmp_path).training["samples"] == 4


def test_a_non_finite_loss_stops_the_run(root, tmp_path):
    with pytest.raises(TrainingError, match="not finite at step"):
        train("srcnn", root, tmp_path, samples=20, learning_rate=1e20)


@pytest.mark.parametrize("spec", ["vdsr", "srresnet", "edsr:blocks=2", "lapsrn", "tsrn:blocks=1", "tsrgan:blocks=1"])
def test_paper_recipes(spec, root, tmp_path, no_plots):
    assert train(spec, root, tmp_path).training["recipe"] == "paper"


@pytest.mark.parametrize("spec", ["aster-lite", "moran-lite", "crnn-lite", "tsrn:blocks=1", "tbsrn:blocks=1"])
def test_bundled_recipes_in_mixed_precision(spec, root, tmp_path, no_plots):
    trained = train(spec, root, tmp_path, "bundled", precision="bfloat16", batch_size=4)
    assert torch.float16 in {tensor.dtype for tensor in trained.tensors.values()}
    assert ("train1" in trained.training["data"]) == ("lite" not in spec)


def test_text_focus(root, tmp_path, no_plots):
    plain = train("tbsrn:blocks=1", root, tmp_path / "plain")
    taught = train("tbsrn:blocks=1", root, tmp_path / "taught", "text-focus", teacher="moran-lite")
    assert taught.training["teacher"] == "moran-lite"
    assert not torch.equal(plain.tensors["tail.weight"], taught.tensors["tail.weight"])
    tuned = train(f"tbsrn:weights={taught.path}", root, tmp_path / "tuned", samples=2)
    rows = [
        harness.evaluate(f"tbsrn:weights={w.path}", limit=1, recognizers="crnn-lite").info.row
        for w in (plain, taught, tuned)
    ]
    assert [row.note for row in rows] == ["trained without its text-focus loss", "", ""]
    assert [notes.budget(row) for row in rows] == [4, 4, 6]
    assert notes.training(rows[2]).endswith(f"recipe paper, after {notes.training(rows[1])}")
    assert notes.training(rows[2]).endswith("text-focus loss from moran-lite")


def test_tuning_a_foreign_checkpoint_leaves_the_budget_unknown(root, tmp_path, no_plots):
    torch.save(reference_tensors("srcnn"), tmp_path / "foreign.pth")
    tuned = train(f"srcnn:weights={tmp_path / 'foreign.pth'}", root, tmp_path / "tuned")
    row = harness.evaluate(f"srcnn:weights={tuned.path}", limit=1, recognizers="crnn-lite").info.row
    assert notes.budget(row) == 0 and notes.training(row).endswith("after training that is not recorded")


VARIANTS = {str(spec): spec for study in ablation.studies().values() for spec in study.values()}


@pytest.mark.parametrize("spec", VARIANTS.values(), ids=list(VARIANTS))
def test_every_variant_trains(spec, root, tmp_path, no_plots):
    small = Spec(spec.target, {"blocks": "1", "stn": "false", **spec.options})
    trained = train(str(small), root, tmp_path, samples=2, batch_size=1, held_out=1)
    assert {key: str(trained.options[key]) for key in spec.options} == spec.options


def test_ablate_fills_its_table_and_resumes(cli, root, monkeypatch, no_plots):
    variants = {"one": Spec("srresnet", {"blocks": "1"}), "two": Spec("srresnet", {"blocks": "2"})}
    monkeypatch.setattr(ablation, "studies", lambda: {"depth": variants})
    command = "ablate", "depth", "--data", root, "--no-timing", "--recognizer", "crnn-lite", *as_arguments(QUICK)
    assert "has not been measured" in cli("ablate", "depth", "--no-training", "--no-timing").out
    assert cli(*command).code == 0
    table = pd.read_csv("reports/papers/depth-measured.csv")
    assert table.Parameters.is_monotonic_increasing and table["Accuracy (%) avg"].notna().all()
    assert cli(*command).err.count("reused") == 2


def test_held_out_pairs_are_not_trained_on(sample):
    pairs = dataset.Subset("x", sample.subsets[0].lr, sample.subsets[0].hr, list(map(str, range(300))), 300)
    training, held_out = batches.split(pairs, 40)
    assert len(held_out) == 40 and sorted(training.labels + held_out.labels) == sorted(pairs.labels)


def test_alignment_undoes_a_shift(sample):
    pairs = sample.subsets[0].take(range(8))
    shifted = dataset.Subset("x", pairs.lr, torch.tensor(pairs.hr).roll(2, 2).numpy(), pairs.labels, 8)
    ours, wanted, before = (s.hr[:, :, 4:-4] / 255 for s in (alignment.align(shifted), alignment.align(pairs), shifted))
    assert abs(ours - wanted).mean() < 0.25 * abs(before - wanted).mean()
    close(alignment.align(pairs).hr.mean((1, 2)), pairs.lr.mean((1, 2)), 3)
