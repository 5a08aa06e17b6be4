import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from harness import files
from harness.data import dataset
from tests.support import reference_tensors, write_pairs


def test_list_and_check(cli):
    out = cli("list").out
    assert all(name in out for name in ("tsrman", "crnn-lite", "mtsr-wiring", "lemma"))
    checked = cli("check", "srcnn").out
    assert "independent of the rest of the batch" in checked and "optimisations apply" in checked
    assert "returns a text" in cli("check", "moran-lite").out
    assert "not usable" in cli("check", "srcnn", "--device", "gpu").error


def test_upscale_preprocesses_as_the_benchmark_does(cli, run_all, sample):
    Image.fromarray(sample.subsets[0].lr[0]).save("word.png")
    assert "' -> '" in cli("upscale", "word.png", "--method", "srcnn", "--read").out
    run_all("srcnn")
    scored = np.asarray(Image.open("results/sample-limit3/images/srcnn/easy/1.png")).astype(int)
    assert abs(np.asarray(Image.open("upscaled/word.png")) - scored).max() <= 1


def test_upscale_lines_folders_and_bad_files(cli, nets, sample):
    Path("crops").mkdir()
    line = np.hstack(list(sample.subsets[0].lr[:5]))
    Image.fromarray(line).save("crops/a.png")
    Image.new("L", (30, 50)).save("crops/a.jpg")
    Path("crops/b.png").write_text("no image")
    assert "b.png is not an image" in cli("upscale", "crops", "--method", "nets.py:Near").error
    assert Image.open("upscaled/a.png").size == (19, 32)
    np.testing.assert_array_equal(Image.open("upscaled/a-2.png"), line.repeat(2, 0).repeat(2, 1))
    assert "exists" in cli("upscale", "crops").error
    assert "never overwritten" in cli("upscale", "crops", "--out", "crops", "--force").error


def test_upscale_takes_what_browsers_save(cli, nets):
    Path("crops").mkdir()
    for name in ("a.avif", "b.jfif", "c.webp"):
        Image.new("RGB", (64, 16)).save(f"crops/{name}")
    assert cli("upscale", "crops", "--method", "nets.py:Near")[::2] == (0, "")
    assert sorted(file.stem for file in Path("upscaled").iterdir()) == ["a", "b", "c"]


def test_upscale_names_a_file_that_it_passes_over(cli, nets):
    Path("crops").mkdir()
    Image.new("RGB", (64, 16)).save("crops/a.png")
    for name in ("IMG_1.HEIC", "IMG_2.HEIC", ".DS_Store"):
        Path("crops", name).touch()
    done = cli("upscale", "crops", "--method", "nets.py:Near")
    assert done.code == 0 and "IMG_1.HEIC (2 such)" in done.err


def test_upscale_refuses_a_faulty_method_once(cli, nets):
    Path("crops").mkdir()
    for name in "ab":
        Image.new("RGB", (64, 16)).save(f"crops/{name}.png")
    assert cli("upscale", "crops", "--method", "nets.py:Noisy").err.count("deterministic") == 1
    assert not list(Path("upscaled").glob("*"))


class Mirror(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def copyfile(self, source, target):
        target.write(source.read(1000 if "cut" in self.path else -1))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serves the test's folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetch_a_recognizer(cli, mirror, home):
    torch.save(reference_tensors("crnn"), "real.pth")
    Path("page.html").write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    Path("other.pth").write_bytes(b"something else")
    for name, cause in {
        "page.html": "web page",
        "real.pth?cut": "stopped after",
        "lost": "404",
        "other.pth": "not a usable",
    }.items():
        error = cli("fetch", "crnn", "--url", f"{mirror}/{name}").error
        assert cause in error and f"save it as {home / 'crnn.pth'}" in error and not list(home.iterdir())
    assert "Terms: MIT" in cli("fetch", "crnn", "--url", f"{mirror}/real.pth").err
    assert json.loads((home / "hashes.json").read_text()) == {"crnn.pth": files.sha256(Path("real.pth"))}
    assert cli("check", "crnn").code == 0


def test_the_released_three_are_the_default_once_present(cli, home):
    for name, file in {"aster": "aster.pth.tar", "moran": "moran.pth", "crnn": "crnn.pth"}.items():
        torch.save(reference_tensors(name), home / file)
    assert "read by aster, moran, crnn\n" in cli("run-all", "--method", "bicubic", "--limit", 1, "--no-timing").err


def test_fetch_textzoom(cli, mirror, home, sample):
    for part in ("test/easy", "test/medium", "test/hard", "train1", "train2"):
        write_pairs(Path("copy", part), sample.subsets[0].take(range(2)))
    assert cli("fetch", "textzoom", "--url", f"{mirror}/copy").code == 0
    assert len(dataset.load(home / "TextZoom")) == 6
