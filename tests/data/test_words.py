import shutil
from pathlib import Path

import pytest
from matplotlib import get_data_path

from harness.data.words import Vocabulary, find_fonts
from harness.errors import DataError

BITMAP_FONT = """STARTFONT 2.1
FONT dot
SIZE 8 75 75
FONTBOUNDINGBOX 1 1 0 0
CHARS 1
STARTCHAR A
ENCODING 65
SWIDTH 500 0
DWIDTH 1 0
BBX 1 1 0 0
BITMAP
80
ENDCHAR
ENDFONT
"""


@pytest.fixture
def fonts(tmp_path):
    shutil.copy(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), tmp_path)
    return tmp_path


@pytest.mark.parametrize(("name", "content"), [("Emoji.ttf", BITMAP_FONT), ("._DejaVuSans.ttf", "Mac OS X")])
def test_bitmap_fonts_and_hidden_files_are_passed_over(fonts, name, content):
    (fonts / name).write_text(content)
    assert [[font.family for font in family] for family in find_fonts(fonts, False)] == [["DejaVu Sans"]]


def test_equally_named_fonts_have_one_order(tmp_path, monkeypatch):
    for folder, name in (("a", "DejaVuSans.ttf"), ("b", "DejaVuSans-Bold.ttf")):
        (tmp_path / folder).mkdir()
        shutil.copy(Path(get_data_path(), "fonts", "ttf", name), tmp_path / folder / "font.ttf")
    listed = sorted(tmp_path.rglob("*"))
    for order in (listed, listed[::-1]):
        monkeypatch.setattr(Path, "rglob", lambda *_, order=order: order)
        assert [font.style for font in find_fonts(tmp_path, held_out=False)[0]] == ["Book", "Bold"]


def test_paths_may_start_with_a_tilde(fonts, monkeypatch):
    monkeypatch.setenv("HOME", str(fonts))
    (fonts / "words.txt").write_text("hello")
    assert len(find_fonts(Path("~"), False)) == 1 and Vocabulary(Path("~/words.txt"), False).words == ["hello"]


def test_a_damaged_font_is_named(fonts):
    (fonts / "Broken.ttf").write_text("not found")
    with pytest.raises(DataError, match=r"Broken\.ttf is not a font"):
        find_fonts(fonts, False)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_word_list_in_another_encoding_is_named(tmp_path, encoding):
    (file := tmp_path / "words.txt").write_text("hello\ncafé\n", encoding)
    with pytest.raises(DataError, match=r"words\.txt is not UTF-8"):
        Vocabulary(file, False)


def test_a_word_list_from_windows_reads_as_a_clean_one(tmp_path):
    (file := tmp_path / "words.txt").write_text("hello \r\n\r\nworld\r\n", "utf-8-sig")
    assert Vocabulary(file, False).words == ["hello", "world"]
