import csv
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from harness.records.schema import TEXTZOOM_SIZES
from harness.reporting import figures, gallery, library, notes, published
from harness.reporting.escaping import latex_text
from tests.support import PROJECT, made_up, python

RELEASED = ("aster", "moran", "crnn")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_reports_need_no_torch_and_repeat_byte_for_byte(tmp_path):
    shutil.copytree(PROJECT / "results" / "textzoom", tmp_path / "results" / "textzoom")
    shutil.copytree(PROJECT / "results" / "timing", tmp_path / "results" / "timing")
    script = "import sys; sys.modules['torch'] = None; from harness.cli import main; main(['report'])"
    python("-c", script, cwd=tmp_path)
    (tmp_path / "reports").rename(tmp_path / "first")
    python("-c", script, cwd=tmp_path)
    assert contents(tmp_path / "first") == contents(tmp_path / "reports")
    for name in ("textzoom/accuracy.md", "textzoom/speed.tex", "papers/mtsr-table5-side-by-side.csv"):
        assert (tmp_path / "reports" / name).read_bytes() == (PROJECT / "reports" / name).read_bytes()


def test_help_imports_nothing_heavy():
    script = "import sys, harness.cli; print({'torch', 'pandas', 'numpy'} & sys.modules.keys())"
    assert python("-c", script).stdout.strip() == "set()"


def test_audit():
    audit = published.audit()
    lines = [list(map(str, row)) for row in audit.rows]
    assert ["MTSR", "MTSR", "ASTER", "58.9", "60.6", "+1.7", "unexplained"] in lines
    assert ["RTSRN-3", "RT", "ASTER", "65.2", "66.2", "+1.0", "a plain mean"] in lines
    assert not any(line[:3] == ["TSRN", "MTSR", "ASTER"] for line in lines)
    assert audit.notes == ["EDSR and LapSRN have the same PSNR and SSIM, so one is probably a copy."]


def test_users_text_stays_text(cli):
    for name in ("R&D_50%", "=SUM(A1)", "[a]|<b>*\\"):
        made_up(name).save()
    assert cli("report").code == 0
    folder = Path("reports/made-up")
    assert r"R\&D\_50\%" in (folder / "accuracy.tex").read_text()
    assert r"\[a\]\|\<b\>\*\\" in (folder / "accuracy.md").read_text()
    for table in folder.glob("*.csv"):
        assert not any(cell.startswith("=") for row in csv.reader(table.read_text().splitlines()) for cell in row)
    assert "R&D_50%" in set(pd.read_csv(folder / "accuracy.csv").Method)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(cli):
    made_up('[R&D]_50%#$^~\\{<|>"`').save()
    for greek in (range(0x3B1, 0x3CA), [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA)]):
        made_up("".join(map(chr, greek))).save()
    made_up("≤≥≈≠∞★ϵϕ\N{MINUS SIGN}\N{ASTERISK OPERATOR}\N{MULTIPLICATION SIGN}±‡é").save()
    cli("report")
    cli("report", "--row", '[R&D]_50%#$^~\\{<|>"`', "--published", "mtsr")
    tables = "".join(rf"\input{{{file.as_posix()}}}\clearpage" for file in Path("reports").rglob("*.tex"))
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-800:]


def test_greek_letters_and_relations_are_set_as_mathematics():
    assert latex_text("λ≤0.4 Δ") == r"$\lambda$$\leq$0.4 $\Delta$"


def own_table(cli, recognizers):
    made_up("mine", 0.9, TEXTZOOM_SIZES, recognizers).save()
    assert cli("report", "--row", "mine", "--published", "mtsr", "--published", "TATT").code == 0
    return pd.read_csv("reports/textzoom/table.csv", index_col=0), Path("reports/textzoom/table.tex").read_text()


def test_own_table_with_released_recognizers(cli):
    table, latex = own_table(cli, RELEASED)
    assert table["aster avg"].tolist()[:2] == [60.6, 63.6] and table.Origin.tolist() == ["published"] * 2 + ["measured"]
    assert r"MTSR$^\dagger$" in latex and r"\underline{63.6}" in latex and "58.9 for ASTER" in latex
    assert "10.3390/electronics11223813" in Path("reports/textzoom/table.bib").read_text()


def test_a_dagger_in_a_name_does_not_make_a_row_published(cli):
    made_up("TSRN†", sizes=TEXTZOOM_SIZES).save()
    cli("report")
    assert pd.read_csv("reports/textzoom/accuracy.csv").Origin.tolist() == ["measured"]
    out = cli("report", "--row", "TSRN†", "--published", "tsrn").out
    table = pd.read_csv("reports/textzoom/table.csv", index_col=0)
    assert table.Origin.to_dict() == {"TSRN†": "published", "TSRN† (measured)": "measured"}
    assert "TSRN† (measured)" in out


def test_lite_figures_never_share_a_column_with_published_ones(cli):
    table, latex = own_table(cli, ["aster-lite"])
    assert table["ASTER† avg"].isna().tolist() == [False, False, True]
    assert table["aster-lite avg"].isna().tolist() == [True, True, False]
    assert r"\textbf{63.6}" in latex


@pytest.mark.parametrize("recognizers", [RELEASED, ["aster-lite"]])
def test_calibration_needs_released_recognizers(cli, recognizers):
    made_up("hr", 0.5, TEXTZOOM_SIZES, recognizers).save()
    made_up("tsrn", 0.5, TEXTZOOM_SIZES, recognizers).save()
    out, expected = cli("report").out, recognizers == RELEASED
    assert ("94.2" in out and "Check the checkpoints" in out) == expected
    assert Path("reports/papers/mtsr-table4-side-by-side.md").exists() == expected


def test_ranks_gaps_seeds_and_compare(cli):
    trio = [f"{name}-lite" for name in RELEASED]
    for seed, (name, share) in enumerate({"bicubic": 0.2, "net#1": 0.6, "net#2": 0.6, "hr": 1.0}.items()):
        training = {"seed": seed, "samples": 9} | ({"subset_fingerprints": ["0"]} if name == "net#2" else {})
        made_up(name, share, recognizers=trio, training=training if "#" in name else None, seed=seed).save()
    cli("report")
    ranks = pd.read_csv("reports/made-up/ranks.csv", index_col=0)
    assert ranks.Rank.tolist()[:3] == ["1-2", "1-2", "3"]
    assert ranks["Gap closed (%)"].tolist() == pytest.approx([50, 50, 0, 100], abs=5)
    seeds = pd.read_csv("reports/made-up/seeds.csv")
    assert seeds["Accuracy mean"].item() == pytest.approx(ranks.Accuracy[:2].mean(), abs=0.06)
    assert len(pd.read_csv("reports/made-up/agreement.csv")) == 3
    assert cli("compare", "net#1", "bicubic").out.count("crnn-lite") == 4
    assert "did you mean 'bicubic'" in cli("compare", "net#1", "bicubc").error


def test_unequal_budgets_are_named_wherever_rows_meet(cli):
    warning = "Training budgets differ, from 4,000 to 100,000 samples"
    for name, samples in {"bicubic": None, "a": 4_000, "b": 4_000}.items():
        made_up(name, training=samples and {"samples": samples}).save()
    view = library.load(Path()).views[0]
    assert [notes.label(view, record) for record in view.records] == ["bicubic", "a", "b"]
    made_up("c", training={"samples": 100_000}).save()
    view = library.load(Path()).views[0]
    assert [notes.label(view, view.record(name)) for name in ("bicubic", "c")] == ["bicubic", "c (100k)"]
    cli("report")
    for file in ("index.html", "made-up/ranks.md", "made-up/accuracy.tex"):
        assert warning in Path("reports", file).read_text()
    assert warning in cli("compare", "a", "c").out
    assert "budgets differ" not in cli("compare", "a", "b").out + cli("compare", "c", "bicubic").out


def test_a_caution_reaches_the_seeds_table_and_the_figures(cli):
    made_up("bicubic").save()
    for seed in (1, 2):
        made_up(f"net#{seed}", training={"seed": seed, "samples": 9, "subset_fingerprints": ["hard80"]}).save()
    cli("report")
    assert "trained or selected on the scored images (hard)" in Path("reports/made-up/seeds.md").read_text()
    view = library.load(Path()).views[0]
    assert [notes.label(view, record) for record in view.records] == ["bicubic", "net#1 (!)", "net#2 (!)"]
    assert "(!)" in notes.label_key(view)


def test_a_figure_is_wide_enough_for_its_caption(tmp_path):
    made_up("a", sizes={"signs": 30}, recognizers=["a-recognizer-with-a-rather-long-name"]).save(tmp_path)
    drawn = dict(figures.render(library.load(tmp_path).views[0]))["accuracy-by-subset.png"]
    assert np.asarray(Image.open(io.BytesIO(drawn)))[:, [0, 1, -2, -1]].min() == 255


def test_reports_of_removed_records_go_and_the_users_files_stay(cli):
    made_up("a").save()
    other = made_up("a", sizes={"x": 5}).save().parent
    cli("report")
    Path("reports", other.name, "notes.txt").touch()
    shutil.rmtree(other)
    cli("report")
    assert [path.name for path in Path("reports", other.name).iterdir()] == ["notes.txt"]


def test_pareto_front_and_spelling():
    assert figures.pareto_front([(10, 50), (100, 45), (20, 44), (5, 50), (1, 60)]) == [4, 0, 1]
    assert [gallery.spelling(text, "hello") for text in ("hello", "he1lo", "hell")] == [
        ["hello"],
        ["he", "1", "lo"],
        ["hell", "_"],
    ]
