import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import RecordError
from harness.records import store
from harness.records.store import Store
from tests.support import PROJECT, made_up

TEXTS = st.text(max_size=6) | st.sampled_from(["007", "null", "NA", "", "1e5", "a\r\nb", "\r", '"', " x "])


@given(
    st.lists(TEXTS, min_size=3, max_size=3), st.text(min_size=1, max_size=300) | st.sampled_from(["..", "a/b", "a.b"])
)
def test_any_text_comes_back_as_it_went_in(tmp_path_factory, labels, name):
    out, record = tmp_path_factory.mktemp("out"), made_up(name, sizes={"007": 3}, labels=labels)
    file = record.save(out)
    assert file.parent == out / "results" / "made-up"
    (again,), problems = Store(out).load("made-up")
    assert (again.info.model_dump(), problems) == (record.info.model_dump(), [])
    assert again.samples.to_numpy().tolist() == record.samples.to_numpy().tolist()


def test_line_ends_do_not_change_a_hash(tmp_path):
    file = made_up("a").save(tmp_path)
    for path in (file, file.with_suffix(".csv")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(store.read(file).samples, made_up("a").samples)


@pytest.mark.parametrize("failing", [0, 1, 2])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_record_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, failing, fault):
    old, new = made_up("a", 0.2), made_up("a", 0.8)
    file, calls, replace = old.save(tmp_path), iter(range(9)), os.replace

    def interrupted(*paths):
        if next(calls) == failing:
            raise fault
        replace(*paths)

    with monkeypatch.context() as patch, pytest.raises(type(fault)):
        patch.setattr(os, "replace", interrupted)
        new.save(tmp_path)
    pd.testing.assert_frame_equal(store.read(file).samples, (new if failing == 2 else old).samples)
    new.save(tmp_path)
    assert sorted(path.name for path in file.parent.iterdir()) == ["a.csv", "a.json"]


def test_runs_at_once_keep_each_others_columns(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        files = list(pool.map(lambda name: made_up("a", recognizers=[name]).save(tmp_path), "uvwxyz"))
    assert sorted(store.read(files[0]).columns) == list("uvwxyz")


@pytest.mark.parametrize(
    ("suffix", "edit", "message"),
    [
        (".json", lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2; expected 1: upgrade"),
        (".json", lambda text: text.replace('"title": "a"', '"title": "b"'), "a.json was edited"),
        (".json", lambda text: text[:50], "not JSON"),
        (".csv", lambda text: text.replace("xword", "word"), "a.csv was edited"),
    ],
)
def test_an_unreadable_record_is_kept_and_the_others_render(cli, suffix, edit, message):
    made_up("b").save()
    file = made_up("a").save().with_suffix(suffix)
    file.write_text(edited := edit(file.read_text()))
    assert message in cli("report").error
    assert set(pd.read_csv("reports/made-up/summary.csv").method) == {"b"}
    with pytest.raises(RecordError, match=message):
        made_up("a").save()
    assert file.read_text() == edited


def test_other_data_under_the_same_name_gets_its_own_board(tmp_path):
    first, second = (made_up("a", sizes={"easy": size}).save(tmp_path) for size in (3, 4))
    assert first.parent.name == "made-up" and second.parent.name.startswith("made-up-")


def test_format_1_stays_readable():
    """A frozen record. Later formats add files beside it; this one is never rewritten."""
    record = store.read(Path(__file__).with_name("format-1") / "bicubic.json")
    assert (len(record.samples), list(record.columns)) == (6, ["crnn-lite"])
    assert 15 < record.value("psnr") < 30


def test_the_committed_records_are_whole():
    committed = Store(PROJECT)
    assert "textzoom" in committed.boards()
    for board in committed.boards():
        assert committed.load(board)[1] == committed.timings(board)[1] == []
