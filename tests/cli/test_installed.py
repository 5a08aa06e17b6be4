"""The project and a plugin as pip installs them."""

import shutil

import pandas as pd

from tests.support import PROJECT, python

INSTALL = "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation", "--target"


def test_the_example_plugin_is_checked_trained_and_ranked(cli, root, tmp_path, monkeypatch):
    python(*INSTALL, tmp_path / "site", shutil.copytree(PROJECT / "docs" / "example-plugin", tmp_path / "plugin"))
    broken = tmp_path / "site" / "broken-1.0.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (broken / "entry_points.txt").write_text("[stisr_bench.methods]\nbroken = absent_module:METHOD\n")
    monkeypatch.syspath_prepend(tmp_path / "site")

    out = cli("list").out
    assert "sharpen     width=32" in out and "broken: " in out
    assert "will need weights=" in cli("check", "sharpen").out
    assert cli("train", "sharpen:width=8", "--data", root, "--set", "validations=1").code == 0
    methods = (
        "--method",
        "broken",
        "--method",
        "bicubic",
        "--method",
        "sharpen:weights=runs/sharpen/sharpen.safetensors",
    )
    assert "absent_module" in cli("run-all", "--data", root, "--no-timing", *methods).error
    assert pd.read_csv("reports/tiny/ranks.csv", index_col=0).Rank["Sharpen"] == "1-2"


def test_an_installed_copy_runs_beside_a_users_own_methods_folder(tmp_path):
    source, work = tmp_path / "source", tmp_path / "work"
    for name in ("harness", "baselines", "methods"):
        shutil.copytree(PROJECT / name, source / name)
        (work / name.replace("harness", "data")).mkdir(parents=True)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    python(*INSTALL, tmp_path / "site", source)
    script = (
        "import harness.cli, stisr_methods; print(harness.__file__, stisr_methods.__file__);"
        "harness.cli.main('run-all --limit 1 --no-timing --method tsrn --method srcnn'.split())"
    )
    out = python("-c", script, cwd=work, path=tmp_path / "site").stdout
    assert out.count(str(tmp_path / "site")) == 2 and (work / "reports" / "index.html").exists()
