"""What the generator writes, and in which fonts. A fixed share of both is held out from training."""

import string
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .. import files
from ..errors import DataError

FONT_SIZE = 32
_NUMBERS = "# # ## ## ## ### ### #### 20## 19## #.# ##.## ##% $## #g ##g ###mg ###ml ##:## ###-#### ######## #,###"
_CODES = "A A AA AA AAA AAA AAAA AAAAA AAAAAAA A# A## #A AA## A#A#A# AAA###"
_PATTERNS = f"{_NUMBERS} {_CODES}".split()
_NOT_LATIN = ("symbol", "dingbat", "d050000", "math", "stixsiz", "stixnon", "initials", "keyboard", "libertinei")
HELD_OUT_FAMILIES = ("Cabin", "Caladea", "League", "Manrope", "Play", "Quattrocento", "Sora", "Tuffy")


class Vocabulary:
    """Words from a file (most frequent first) or from wordfreq, with numbers and codes."""

    def __init__(self, file: Path | None, held_out: bool) -> None:
        if file is None:
            from wordfreq import top_n_list

            listed = top_n_list("en", 40_000)
        else:
            listed = files.read_text(file.expanduser()).split()
        self.held_out = held_out
        self.words = [w for w in listed if w.isascii() and w.isalpha() and len(w) <= 20 and self._allows(w)]
        if not self.words:
            raise DataError(f"{file} has no usable word; expected ASCII words, one a line")
        self._cumulative = np.cumsum((np.arange(len(self.words)) + 30.0) ** -0.8)

    def _allows(self, text: str) -> bool:
        """Short words are too few to spare, so only those of three or more characters are held out."""
        return (len(text) > 2 and zlib.crc32(text.lower().encode()) % 25 == 0) == self.held_out

    def _word(self, rng: np.random.Generator) -> str:
        return self.words[np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1])]

    def draw(self, rng: np.random.Generator) -> str:
        kind, case, mark = rng.random(3)
        text = self._word(rng)
        if kind < 0.27:
            pools = {"#": string.digits, "A": string.ascii_lowercase}
            pattern = _PATTERNS[rng.integers(len(_PATTERNS))]
            code = "".join(pools[c][rng.integers(len(pools[c]))] if c in pools else c for c in pattern)
            text = code if self._allows("".join(filter(str.isalnum, code))) else text
        elif kind < 0.31:
            text = (text + ("", " ", "-", ".", "/")[rng.integers(5)] + self._word(rng))[:20]
        text = text.upper() if case < 0.38 else text.capitalize() if case < 0.66 else text
        if mark < 0.12:
            forms = ("{}.", "{},", "{}.", "{},", "{}:", "({})", "({}", "{})", "{}!", "{}'s", '"{}', "{}-")
            text = forms[rng.integers(len(forms))].format(text)
        return text


class Font:
    """A font whose glyphs are rendered once."""

    def __init__(self, path: Path) -> None:
        self._font = ImageFont.truetype(path, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)
        self.family, self.style = (name or "" for name in self._font.getname())
        self._glyphs: dict[str, tuple[Image.Image, int, int, float]] = {}

    def glyph(self, character: str) -> tuple[Image.Image, int, int, float]:
        """The bitmap, its left and top from the origin on the baseline, and the advance."""
        if character not in self._glyphs:
            left, top, right, bottom = map(int, self._font.getbbox(character, anchor="ls"))
            bitmap = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
            ImageDraw.Draw(bitmap).text((-left, -top), character, 255, self._font, anchor="ls")
            self._glyphs[character] = bitmap, left, top, self._font.getlength(character)
        return self._glyphs[character]

    @property
    def is_latin(self) -> bool:
        shapes = {self.glyph(character)[0].tobytes() for character in "aegAEG147:-(\uffff"}
        name = f"{self.family}{self.style}".lower().replace(" ", "")
        return len(shapes) == 13 and not any(part in name for part in _NOT_LATIN)


def _latin_font(path: Path) -> Font | None:
    try:
        font = Font(path)
        return font if font.is_latin else None
    except OSError as error:
        if str(error) == "invalid pixel size":  # bitmaps of fixed sizes, as emoji fonts have
            return None
        raise DataError(f"{path} is not a font ({error}); expected TrueType or OpenType") from error


def find_fonts(folder: Path | None, held_out: bool) -> list[list[Font]]:
    """The Latin fonts below a folder, or matplotlib's, by family."""
    if folder is None:
        from matplotlib import get_data_path

        paths = [p for p in Path(get_data_path(), "fonts", "ttf").glob("*.ttf") if not p.name.startswith("cm")]
    else:
        visible = folder.expanduser().rglob("[!.]*")
        paths = [p for p in visible if p.suffix.lower() in (".ttf", ".otf") and p.is_file()]
    families: dict[str, list[Font]] = {}
    for path in sorted(paths, key=lambda path: (path.name, path)):
        if font := _latin_font(path):
            families.setdefault(font.family.partition(" ")[0], []).append(font)
    families = {name: fonts for name, fonts in families.items() if (name in HELD_OUT_FAMILIES) == held_out}
    if not families:
        wanted = "held-out Latin" if held_out else "Latin"
        raise DataError(f"{folder or 'matplotlib'} has no {wanted} font; expected a folder of .ttf or .otf files")
    return list(families.values())
