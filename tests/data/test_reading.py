"""Finding data, and data that is damaged."""

import io
import multiprocessing
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harness.data import dataset, images, locate
from harness.errors import DataError
from tests.support import entries, write_lmdb, write_pairs


@pytest.mark.parametrize(
    ("place", "names"),
    [
        ("", "easy medium hard"),
        ("..", "easy medium hard"),
        ("test", "easy medium hard"),
        ("test/hard", "hard"),
        ("test/easy/data.mdb", "easy"),
    ],
)
def test_paths_that_are_a_level_off(root, place, names):
    assert [subset.name for subset in dataset.load(root / place).subsets] == names.split()


def test_no_data_says_what_was_looked_for(tmp_path):
    with pytest.raises(DataError, match=r"data\.mdb"):
        dataset.load(tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        dataset.load(tmp_path / "typo")


def test_a_subset_that_lost_its_file_is_not_skipped(root, tmp_path):
    shutil.copytree(root, tmp_path / "copy")
    (tmp_path / "copy/test/medium/data.mdb").unlink()
    with pytest.raises(DataError, match="medium holds no data"):
        dataset.load(tmp_path / "copy")


@pytest.mark.parametrize("place", ["test", "test/easy", "test/hard/data.mdb"])
def test_test_data_is_never_for_training(root, place):
    assert locate.training_subsets(root) == [root / "train1"]
    with pytest.raises(DataError, match="is test data"):
        locate.training_subsets(root / place)


def test_a_link_does_not_make_test_data_training_data(root, tmp_path):
    (tmp_path / "train").symlink_to(root / "test/easy")
    with pytest.raises(DataError, match="leads to the test data"):
        locate.training_subsets(tmp_path / "train")
    (tmp_path / "mine").symlink_to(root / "train1")
    assert locate.training_subsets(tmp_path / "mine") == [tmp_path / "mine"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (b"image_hr-000000002", None, "easy: sample 2 of 3 lacks the key image_hr"),
        (b"image_lr-000000003", b"junk", r"easy: sample 3 \(lr\) is not an image"),
        (b"label-000000001", b"\xff", "label of sample 1 is not UTF-8"),
        (b"label-000000001", b"x" * 5000, "label 1 has 5000 characters"),
        (b"num-samples", b"2", "is 2 but sample 3 exists"),
        (b"num-samples", b"4", "sample 4 of 4 lacks"),
        (b"num-samples", None, "expected a count"),
    ],
)
def test_faulty_records_are_named(sample, tmp_path, key, value, message):
    content = entries(sample.subsets[0].take(range(3))) | {key: value}
    folder = write_lmdb(tmp_path / "easy", {key: value for key, value in content.items() if value})
    with pytest.raises(DataError, match=message):
        dataset.load(folder)


@pytest.mark.parametrize("kept", [0, 100, 8192, 30_000])
def test_a_cut_off_file(root, tmp_path, kept):
    (tmp_path / "data.mdb").write_bytes((root / "test/easy/data.mdb").read_bytes()[:kept])
    with pytest.raises(DataError, match=r"data\.mdb"):
        dataset.load(tmp_path)


def test_read_only_folders_and_spawned_workers(root, tmp_path):
    folder = shutil.copytree(root / "test/easy", tmp_path / "easy")
    folder.chmod(0o555)
    here = dataset.read_subset(folder)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(dataset.read_subset, [folder]).fingerprint == here.fingerprint
    assert [path.name for path in folder.iterdir()] == ["data.mdb"]


def saved(image, kind="png", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def test_image_modes():
    grey = np.arange(240, dtype=np.uint8).reshape(10, 24)
    image, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6
    files = [saved(image.convert(mode)) for mode in ("L", "P", "RGBA", "LA")]
    files += [saved(Image.fromarray(grey.astype(np.uint16) * 257)), saved(image.rotate(90, expand=True), exif=exif)]
    for content in files:
        np.testing.assert_array_equal(images.decode(content, ""), np.dstack([grey] * 3))
    assert np.asarray(images.decode(saved(Image.new("RGBA", (2, 2))), "")).min() == 255


def test_huge_images_are_refused():
    with pytest.raises(DataError, match="at most"):
        images.decode(saved(Image.new("1", (9000, 9000))), "poster")


@given(st.sampled_from(["png", "jpeg", "bmp", "gif"]), st.integers(0, 400), st.binary(max_size=6), st.booleans())
def test_damaged_images_decode_or_are_refused(kind, place, junk, cut):
    content = saved(Image.linear_gradient("L").resize((20, 8)), kind)
    try:
        assert (
            images.decode(content[:place] + junk + (b"" if cut else content[place + len(junk) :]), "there").mode
            == "RGB"
        )
    except DataError as error:
        assert str(error).startswith("there")


def test_only_training_folders_are_passed_over(sample, tmp_path):
    for name in ("street", "trains", "train1", "Training", "TrainData", "trainingset"):
        write_pairs(tmp_path / name, sample.subsets[0].take([0]))
    assert [subset.name for subset in dataset.load(tmp_path).subsets] == ["street", "trains"]
