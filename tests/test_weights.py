import pytest
import torch

from harness import Method, Recognizer, files, networks, registry, weights
from harness.errors import WeightsError
from harness.records import store
from harness.spec import Spec
from harness.training import recipes
from tests.support import PROJECT, Touches, reference_tensors


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "not found"),
        (lambda file: file.write_text("<html>Sign in</html>"), "not a usable checkpoint"),
        (lambda file: file.write_bytes(b""), "not a usable checkpoint"),
        (lambda file: torch.save([1, 2], file), "no state dict"),
        (lambda file: torch.save(Touches(file.with_name("ran")), file), "pickled object"),
        (lambda file: torch.save(reference_tensors("srresnet"), file), r"does not fit tsrn: \d+ tensors missing"),
        (lambda file: torch.save(reference_tensors("srcnn"), file), "unexpected"),
    ],
)
def test_wrong_files_are_named(tmp_path, write, message):
    write(tmp_path / "best.pth")
    with pytest.raises(WeightsError, match=rf"best\.pth.*{message}"):
        networks.load(Method, Spec("tsrn", {"weights": str(tmp_path / "best.pth")}))
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(weights, "FORMAT", 2)
        weights.save(tmp_path / "w.safetensors", torch.nn.Linear(1, 1), {}, {}, half=False)
    with pytest.raises(WeightsError, match="format 2"):
        weights.read(tmp_path / "w.safetensors")


@pytest.mark.parametrize("spec", ["mtsr:wiring=a", "mtsr:position=cross", "edsr:blocks=32,width=256"])
def test_bundled_weights_serve_only_their_own_variant(spec):
    with pytest.raises(WeightsError, match="expected weights=FILE"):
        networks.load(Method, Spec.parse(spec))


METHODS = [name for name in registry.names(Method) if name != "bicubic"]
MIXED_RUNS = {"vdsr", "edsr", "tsrgan", "tsrman", "tbsrn"}  # as docs/weights.md says


def test_bundled_weights_are_small_and_share_their_data_and_budget():
    named = [(Method, name) for name in METHODS] + [(Recognizer, f"{n}-lite") for n in ("aster", "moran", "crnn")]
    paths = [registry.find(kind, Spec(name)).weights for kind, name in named]
    assert sum(file.stat().st_size for file in paths) < 40e6
    trainings = [weights.read(file).training for file in paths[:-3]]
    assert len({(about["data_fingerprint"], about["font_families"], about["words"]) for about in trainings}) == 1
    assert {(about["data"], about["samples"]) for about in trainings} == {(trainings[0]["data"], 100_000)}
    assert not any(about["teacher"] or about["started_from"] for about in trainings)


@pytest.mark.parametrize("name", METHODS)
def test_the_documented_recipe_made_the_bundled_weights(name):
    method = registry.find(Method, Spec(name))
    recipe = recipes.choose("bundled", method, {"precision": "bfloat16"} if name in MIXED_RUNS else {})
    about = weights.read(method.weights).training
    assert recipes.Recipe(**about["settings"], seed=about["seed"]) == recipe and about["samples"] == recipe.samples


@pytest.mark.parametrize("name", METHODS)
def test_committed_records_are_of_the_bundled_weights(name):
    records = [store.read(file) for file in PROJECT.glob(f"results/*/{name}.json")]
    hashes = {record.info.row.weights_sha256 for record in records if not record.info.board.synthetic}
    assert hashes == {files.sha256(registry.find(Method, Spec(name)).weights)}
