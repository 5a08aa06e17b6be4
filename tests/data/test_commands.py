from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.data import dataset, robustness, sources
from harness.data.words import Vocabulary
from harness.errors import DataError
from harness.text import normalise
from tests.support import entries, write_lmdb


def test_export_and_import_keep_every_byte(cli, root):
    assert cli("data", "export", root, "folders").code == cli("data", "import", "folders", "again").code == 0
    for place in ("train1", "test/easy", "test/hard"):
        assert list(sources.read(Path("again", place))) == list(sources.read(root / place))
    assert [s.fingerprint for s in dataset.load("folders").subsets] == [
        s.fingerprint for s in dataset.load(root).subsets
    ]
    assert "not empty" in cli("data", "export", root, "folders").error


def test_a_folder_needs_one_line_for_each_image(cli, root):
    cli("data", "export", root / "test/easy", "mine")
    labels = Path("mine/easy/labels.csv")
    lines = labels.read_text().splitlines()
    for changed, message in ((lines[:-1], r"no line for .*5\.png"), ([*lines, lines[1]], "also on line 2")):
        labels.write_text("\n".join(changed))
        with pytest.raises(DataError, match=message):
            dataset.load("mine")


def test_info(cli, root):
    out = cli("data", "info", root, "--sheet", "sheet.png").out
    assert "test/medium" in out and dataset.load(root).subsets[1].fingerprint[:16] in out
    assert Image.open("sheet.png").width > 4 * 256


def test_synth_is_seeded_and_marked(cli):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert cli("data", "synth", folder, "--count", 3, "--seed", seed).code == 0
    a, b, c = (dataset.load(f"{folder}/train") for folder in "abc")
    assert a.synthetic and a.subsets[0].fingerprint == b.subsets[0].fingerprint != c.subsets[0].fingerprint


def test_the_sample_set_is_small_and_its_words_are_held_out(sample):
    assert [len(subset) for subset in sample.subsets] == [300] * 3
    assert sum(file.stat().st_size for file in dataset.SAMPLE.iterdir()) < 4e6
    words = {label.lower() for subset in sample.subsets for label in subset.labels if label.isalpha()}
    assert len(words) > 200 and not set(map(normalise, words)) & set(Vocabulary(None, held_out=False).words)


def test_robustness(cli, sample, no_figures):
    pairs = entries(sample.subsets[0].take(range(4)))
    for name in ("STR/SVT", "STR/SVTP"):
        write_lmdb(Path(name), {key.replace(b"_hr", b""): value for key, value in pairs.items() if b"_lr" not in key})
    assert cli("robustness", "--data", "STR", "--method", "bicubic", "--recognizer", "crnn-lite").code == 0
    assert {file.name for file in Path("results").glob("str-*/*.csv")} == {"bicubic.csv", "no-sr.csv"}
    assert len(list(Path("reports/papers").glob("mtsr-table7-measured-str-*.tex"))) == 2
    assert cli("verify", "--data", "STR").out.count("reproduced") == 4
    assert "robustness" in cli("run-all", "--data", "STR").error


def test_degradations():
    flat = np.full((8, 16, 64, 3), 128, np.uint8)
    flat[0, 5, 5] = 0
    data = dataset.Dataset("x", [dataset.Subset("s", flat, flat, [""] * 8, 8)])
    noisy, again, other, blurred = (
        robustness.degraded(data, d).subsets[0].lr for d in ("noise", "noise", "noise:seed=1", "blur")
    )
    assert noisy[1:].var() == pytest.approx(150, rel=0.05)
    assert (noisy == again).all() and (noisy != other).any()
    assert blurred[0, 5, 4:7, 0].tolist() == [112, 96, 112]
