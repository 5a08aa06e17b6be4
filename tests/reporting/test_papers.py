import shutil
from pathlib import Path

import pandas as pd
import pytest

from harness.records.record import Record
from harness.records.schema import TEXTZOOM_SIZES
from harness.records.store import Store
from tests.support import PROJECT, made_up

TRAINING = {"samples": 320, "data": "train2", "recipe": "bundled", "teacher": "aster"}
FOOTNOTE = "320 samples of train2, recipe bundled, text-focus loss from aster"


@pytest.mark.parametrize("recognizer", ["aster", "aster-lite"])
def test_an_ablation_beside_the_paper_names_its_training(cli, recognizer):
    store = Store(Path(), "mtsr-position")
    store.save(made_up("APE", 1, TEXTZOOM_SIZES, [recognizer], training=TRAINING), False)
    shutil.copy(PROJECT / store.results / "study.json", store.results)
    assert cli("report").code == 0
    text = Path("reports/papers/mtsr-table3-side-by-side.md").read_text()
    assert ("ASTER easy" in text) == (FOOTNOTE in text) == (recognizer == "aster")


def test_robustness_beside_the_paper_names_its_training_once(cli):
    for kind, size in (("noise", 20), ("blur", 30)):
        record = made_up("mtsr", 1, {"SVT": size}, ["aster"], training=TRAINING)
        board = record.info.board.model_copy(update={"data": f"str-{kind}", "degradation": kind})
        Record(record.info.model_copy(update={"board": board}), record.samples).save()
    assert cli("report").code == 0
    file = Path("reports/papers/mtsr-table7-side-by-side.md")
    assert file.read_text().count(FOOTNOTE) == 1
    table = pd.read_csv(file.with_suffix(".csv"), index_col="Degradation")
    assert table.Difference.to_dict() == {"blur": 34.3, "noise": 37.3}
