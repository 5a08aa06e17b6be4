import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.labels import read_labels
from harness.errors import DataError

NAMES = ["1.png", "2.png", "3.png"]
LABELS = ["007", "Hello, world", "null"]


def read(folder, text):
    (folder / "labels.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    lines = read_labels(folder / "labels.txt", lambda name: name.rpartition("\\")[2] in NAMES)
    return [line.label for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        '1.png,007\n2.png,"Hello, world"\n3.png,null',
        "1.png,007\n2.png,Hello, world\n3.png,null\n",
        "\ufefffile;label\r\n1.png;007\r\n\r\n2.png;Hello, world\r\n3.png;null\r\n;\r\n",
        "lr\\1.png\t007\nlr\\2.png\tHello, world\nlr\\3.png\tnull\n",
        "1.png 007\n2.png Hello, world\n3.png   null  \n",
        '1.png, "007"\n2.png, "Hello, world"\n3.png, "null"\n',
        'My words\n\nText,Image\n007,1.png\n"Hello, world",2.png\nnull,3.png\n',
        ',file,label,by\n0,1.png,007,a\n1,2.png,"Hello, world",b\n2,3.png,null,c\n',
        '1.png,007,,\n2.png,"Hello, world",,\n3.png,null,,\n',
    ],
)
def test_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == LABELS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.png,a,0.9\n2.png,b,0.8\n", "several columns"),
        ("9.png,a\n1.png,b\n", "line 1: there is no image"),
        ('1.png,"a\nb"\n', "spans lines"),
        ("hello\n", "no line names an image"),
        ("1.png,café".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_files_say_why(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


LABEL = st.text(st.sampled_from("ab1 ,;\t\"'=\\é中"), max_size=8)


@given(st.lists(LABEL, min_size=3, max_size=3), st.sampled_from(",;\t"), st.booleans(), st.booleans())
def test_whatever_a_csv_writer_writes(tmp_path_factory, labels, separator, header, quote_all):
    labels = labels if quote_all else [label.strip() for label in labels]
    writer = csv.writer(buffer := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else 0)
    writer.writerows([("file", "label")] * header + list(zip(NAMES, labels, strict=True)))
    assert read(tmp_path_factory.mktemp("labels"), buffer.getvalue()) == labels


@pytest.mark.parametrize("suffix", [".png", ".GIF", ".avif"])
def test_a_lost_first_image_is_not_taken_for_a_title(tmp_path, suffix):
    (file := tmp_path / "labels.csv").write_text(f"1{suffix},lost\n2{suffix},kept\n")
    with pytest.raises(DataError, match="line 1: there is no image"):
        read_labels(file, lambda name: name == f"2{suffix}")
