import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import SpecError
from harness.spec import Spec, convert

VALUES = st.text(st.sampled_from("ab1/\\:.,-é &"), min_size=1).map(lambda text: f"x{text}x")


@given(
    st.sampled_from(["tsrn", "aster-lite", "my.py:Net", r"C:\a b\my.py:Net"]),
    st.dictionaries(st.sampled_from("abc"), VALUES),
)
def test_round_trip(target, options):
    assert Spec.parse(str(Spec(target, options))) == Spec(target, options)


@given(st.text(st.sampled_from("a:=,. py")))
def test_any_text_parses_or_is_refused(text):
    try:
        assert Spec.parse(text).target
    except SpecError as error:
        assert "expected" in str(error)


def test_values_follow_annotations():
    def build(stn: bool = True, depth: int = 1, name: str = "", widths: tuple[int, ...] = (), bare=1, flag=True): ...

    options = {"stn": "false", "depth": "3", "name": "007", "widths": "1/2", "bare": "0.5", "flag": "False"}
    assert convert(options, build) == {
        "stn": False,
        "depth": 3,
        "name": "007",
        "widths": (1, 2),
        "bare": 0.5,
        "flag": False,
    }
    with pytest.raises(SpecError, match="depth=deep"):
        convert({"depth": "deep"}, build)
    with pytest.raises(SpecError, match="did you mean 'depth'"):
        convert({"dept": "1"}, build)
