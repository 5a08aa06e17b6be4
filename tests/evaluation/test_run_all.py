import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import harness
from harness import registry
from harness.records import store
from tests.support import torchrun, untrained, write_pairs

BOARD = Path("results/sample-limit3")


TIPPING = """
import os
class Grey(nn.Module):
    def forward(self, x): return torch.full((len(x), 3, 32, 128), 0.5)
class Tips(nn.Module):
    def forward(self, x): return ["ab"[int(v > float(os.environ["EDGE"]))] for v in x[:, 0, 0, 0]]
"""


def snapshot(folder="results"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.suffix in (".csv", ".json")}


def test_every_method_end_to_end(cli):
    done = cli("run-all", "--limit", 1, "--no-timing")
    assert done.code == 0 and "synthetic" in done.out and "aster-lite, moran-lite, crnn-lite" in done.err
    summary = pd.read_csv("reports/sample-limit1/summary.csv")
    assert list(summary.columns) == ["method", "recognizer", "subset", "metric", "value"]
    assert set(summary.method) == {*registry.names(harness.Method), "hr"}
    assert summary.query("metric == 'psnr' and subset == 'all'").value.min() > 12
    for table in Path("reports/sample-limit1").glob("*"):
        assert table.suffix not in (".md", ".tex") or "synthetic" in table.read_text()
    assert Path("reports/sample-limit1/strip.pdf").exists()
    assert "train on millions of samples" in Path("reports/sample-limit1/accuracy.md").read_text()


def test_timing(cli):
    command = "run-all", "--limit", 2, "--method", "srcnn", "--recognizer", "crnn-lite"
    assert cli(*command).code == 0
    (file,) = Path("results/timing").rglob("*.json")
    rates = json.loads(before := file.read_text())["rates"]
    assert {(r["names"], r["batch"]) for r in rates} == {
        (n, b) for n in ("srcnn", "crnn-lite", "srcnn + crnn-lite") for b in (1, 16)
    }
    assert all(0 < rate["low"] <= rate["median"] <= rate["high"] for rate in rates)
    assert cli(*command).code == 0 and file.read_text() == before
    assert "with CRNN-lite batch 16" in Path("reports/sample-limit2/speed.csv").read_text()


def test_batch_size_changes_no_prediction():
    one, *others = (harness.evaluate("tsrn", limit=12, batch_size=size).samples for size in (1, 7, 64))
    for other in others:
        pd.testing.assert_frame_equal(one, other, rtol=0, atol=1e-5)


def test_reuse_and_an_edited_forward(run_all, nets):
    run_all("nets.py:Near")
    before = snapshot()
    assert "Near: reused" in run_all("nets.py:Near").err and snapshot() == before
    nets.write_text(nets.read_text().replace("* self.gain", "* self.gain / 2"))
    done = run_all("nets.py:Near")
    assert "reused" not in done.err and "dB below BICUBIC" in done.out


def test_a_reused_method_runs_only_for_its_probe(run_all, nets):
    counted = "class Counted(Near):\n    def forward(self, x): return print('called') or super().forward(x)\n"
    nets.write_text(nets.read_text() + counted)
    assert run_all("nets.py:Counted").out.count("called") > 4
    assert run_all("nets.py:Counted").out.count("called") == 1


@pytest.mark.parametrize("extra", [[], ["--force"]])
def test_an_edit_that_breaks_a_method_leaves_its_record_and_images(run_all, nets, extra):
    run_all("nets.py:Near")
    before = snapshot(), set(BOARD.rglob("*.png"))
    nets.write_text(nets.read_text().replace("* self.gain", "+ 0.01 * torch.randn(32, 128)"))
    assert "deterministic" in run_all("nets.py:Near", extra=extra).error
    assert before[1] and (snapshot(), set(BOARD.rglob("*.png"))) == before


def test_other_options_need_another_name_or_force(run_all, nets):
    run_all("nets.py:Near")
    before = snapshot()
    assert "--force" in run_all("nets.py:Near,gain=0.9").error and snapshot() == before
    assert "--force" in run_all("bicubic:name=near").error
    assert run_all("nets.py:Near,gain=0.9", extra=["--force"]).code == 0
    assert store.read(BOARD / "Near.json").info.row.options["gain"] == 0.9


def test_a_further_recognizer_adds_a_column(run_all, nets):
    run_all("bicubic")
    assert "says the same ('the')" in run_all("bicubic", recognizer="nets.py:Parrot").out
    assert (BOARD / "bicubic.csv").read_text().startswith("subset,index,label,mse,ssim,crnn-lite,Parrot\n")
    assert "other weights" in run_all("bicubic", recognizer="nets.py:Parrot,word=a").error


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("srcn", "did you mean 'srcnn'"),
        ("tsrn:weights=lost.pth", "lost.pth not found"),
        ("nets.py:Nearr", "did you mean 'Near'"),
        ("nets.py:Learned", "no weights"),
        ("nets.py:Small", "4x3x16x64; expected 4x3x32x128"),
        ("nets.py:NotANumber", "NaN"),
        ("nets.py:Bytes", "not 0 to 255"),
        ("nets.py:Mixes", "rest of its batch"),
        ("nets.py:Noisy", "deterministic"),
        ("nets.py:Raises", "KeyError: 'boom'"),
    ],
)
def test_a_failing_method_costs_only_its_row(run_all, cli, nets, spec, reason):
    assert reason in run_all(spec, "bicubic").error
    assert [file.name for file in BOARD.glob("*.json")] == ["bicubic.json"]
    assert "Learned" in spec or reason.partition("x3")[0][1:] in cli("check", spec).error


def test_a_method_gets_its_own_copy_and_extras_are_dropped(nets):
    a, b = (harness.evaluate(f"{nets}:{name}", limit=3, recognizers="crnn-lite") for name in ("Scribbles", "Near"))
    pd.testing.assert_frame_equal(a.samples, b.samples)


def test_switches_and_other_data_make_other_boards(run_all, root):
    for extra in ([], ["--eight-bit"], ["--unaligned-corners"], ["--data", root], ["--data", root / "test/hard"]):
        assert run_all("bicubic", extra=extra).code == 0
    names = {"sample-limit3", "sample-limit3-8bit", "sample-limit3-unaligned", "tiny-limit3", "tiny-hard-limit3"}
    assert set(store.Store(Path()).boards()) == names
    assert (BOARD / "bicubic.csv").read_text() != Path("results/sample-limit3-8bit/bicubic.csv").read_text()


def test_images_made_elsewhere(run_all, cli, root):
    data = ["--data", root]
    run_all("bicubic", extra=[*data, "--save-images"])
    saved = Path("results/tiny-limit3/images/bicubic")
    assert "Mine (8-bit)" in run_all(f"images:dir={saved},name=Mine", extra=data).out
    rounded = harness.evaluate("bicubic", root, limit=3, eight_bit=True, recognizers="crnn-lite")
    pd.testing.assert_frame_equal(store.read(Path("results/tiny-limit3/Mine.json")).samples, rounded.samples)

    cli("data", "export", root, "hr", "--resized", "hr")
    file = Path("hr/hard/2.png")
    np.save(file.with_suffix(".npy"), np.asarray(Image.open(file)).transpose(2, 0, 1) / 255)
    assert "extra file" in run_all("images:dir=hr", extra=data).error
    file.unlink()
    assert "PSNR inf" in run_all("images:dir=hr", extra=data).err
    file.with_suffix(".npy").unlink()
    assert "first 2.png" in run_all("images:dir=hr", extra=data).error
    Image.new("RGB", (64, 16)).save(file)
    assert "expected 32x128" in run_all("images:dir=hr,name=small", extra=data).error


def test_an_interrupted_run_keeps_its_finished_rows(run_all, nets):
    nets.write_text(nets.read_text().replace('KeyError("boom")', "KeyboardInterrupt"))
    assert run_all("bicubic", "nets.py:Raises", "hr").code != 0
    done = run_all("bicubic", "hr")
    assert "bicubic: reused" in done.err and "hr: reused" not in done.err


@pytest.mark.parametrize(("distance", "passes"), [(1e-6, True), (1e-3, False)])
def test_verify_excuses_a_reading_only_if_rounding_can_tip_it(
    run_all, cli, nets, sample, monkeypatch, distance, passes
):
    """One image's output lies that far from where the recognizer changes its mind."""
    nets.write_text(nets.read_text() + TIPPING)
    write_pairs(Path("one"), sample.subsets[0].take([0]))
    monkeypatch.setenv("EDGE", str(0.5 - distance))
    run_all(f"{nets}:Grey", recognizer=f"{nets}:Tips", extra=["--data", "one"])
    monkeypatch.setenv("EDGE", str(0.5 + distance))
    outcome = cli("verify", "--data", "one")
    assert (outcome.code == 0) == passes
    assert ("1 near ties differ" if passes else "Tips reads 1 samples differently") in outcome.out + outcome.err


def test_verify(run_all, cli, nets):
    run_all("nets.py:Near", "hr")
    before = snapshot()
    assert cli("verify").out.count("reproduced on 9 samples") == 2
    nets.write_text(nets.read_text().replace("* self.gain", "* self.gain * 0.99"))
    assert "Near: mse differs" in cli("verify").error and snapshot() == before
    assert "no record of tsrn" in cli("verify", "--method", "tsrn").error


def test_two_processes_write_the_same_records(cli, root, tmp_path):
    arguments = "run-all", "--data", root, "--method", "srcnn", "--recognizer", "crnn-lite", "--batch-size", 2
    cli(*arguments, "--no-timing", "--out", "one")  # seven batches, so the split is uneven
    torchrun(*arguments, "--out", "two", cwd=tmp_path)
    one, two = (store.read(Path(out, "results/tiny/srcnn.json")) for out in ("one", "two"))
    pd.testing.assert_frame_equal(one.samples, two.samples, rtol=0, atol=1e-6)
    assert one.info.row.gives_same_output(two.info.row) and list(Path("two/results/timing").rglob("*.json"))


def test_evaluate_leaves_everything_as_it_was(nets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = untrained(harness.Method, f"{nets}:Learned").module
    network[1].eval()
    weights, state = {k: v.clone() for k, v in network.state_dict().items()}, torch.get_rng_state()
    threads = torch.get_num_threads()
    record = harness.evaluate(network, limit=2, name="epoch 1")
    assert [layer.training for layer in network.modules()] == [True, True, False, True, True]
    assert all(torch.equal(weights[key], value) for key, value in network.state_dict().items())
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    assert not Path("results").exists() and {"accuracy", "psnr", "ssim"} <= set(record.summary.metric)
    assert store.read(record.save()).name == "epoch 1"
    network[0].bias.data += 0.1
    with pytest.raises(harness.HarnessError, match="other options or weights"):
        harness.evaluate(network, limit=2, name="epoch 1").save()
