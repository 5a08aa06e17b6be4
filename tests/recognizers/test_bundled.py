import pytest
import torch

import harness
from harness.evaluation.readers import open_readers
from harness.evaluation.rows import open_row
from harness.records.schema import Protocol
from harness.spec import Spec


@pytest.mark.parametrize("name", ["aster-lite", "moran-lite", "crnn-lite", "ppocr"])
def test_reads_sharp_text_in_unseen_fonts(name):
    if name == "ppocr":
        pytest.importorskip("rapidocr")
    record = harness.evaluate("hr", recognizers=name, limit=15)
    assert record.value("accuracy", name) > 75
    assert record.columns[name].weights_sha256 and not record.columns[name].is_released


def test_a_run_uses_the_optimised_networks(sample):
    setting = sample, Protocol(), torch.device("cpu")
    sources = open_row(Spec("tsrn"), *setting), *open_readers(["aster-lite", "moran-lite", "crnn-lite"], *setting)
    assert [source.runner.optimised for source in sources] == [True] * 4


def test_released_names_are_not_for_lite_weights(run_all):
    from harness.recognizers import BUNDLED

    assert "not the released ASTER" in run_all("bicubic", recognizer="aster-lite:name=aster").error
    assert (
        "does not fit crnn" in run_all("bicubic", recognizer=f"crnn:weights={BUNDLED / 'crnn-lite.safetensors'}").error
    )
