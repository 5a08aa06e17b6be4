"""The word generator: tight crops of text as a camera would see it."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from ..api import HR_SIZE
from .degrade import Dice, blur
from .tensors import quantise
from .words import FONT_SIZE, Font, Vocabulary, find_fonts

_ZOOM = 1.5  # a word is set on a sheet this much taller than its crop, so that it can be warped
_SHEET = (160, 48)


class Words(NamedTuple):
    """Nx3x32x128 images, their texts, and how far each was stretched sideways to fit (Nx1x1x1)."""

    images: Tensor
    labels: list[str]
    stretch: Tensor


class WordGenerator:
    """With `held_out`, uses only the words and fonts that training never sees."""

    def __init__(self, fonts: Path | None = None, words: Path | None = None, held_out: bool = False) -> None:
        self.families = find_fonts(fonts, held_out)
        self.vocabulary = Vocabulary(words, held_out)
        self._fonts = [font for family in self.families for font in family]
        weights = np.array([_weight(font, len(family)) for family in self.families for font in family])
        self._shares = weights / weights.sum()

    def __call__(self, rng: np.random.Generator, count: int, softness: float = 1.0) -> Words:
        """`softness` is the largest blur, in rows; most images get far less."""
        labels = [self.vocabulary.draw(rng) for _ in range(count)]
        fonts = rng.choice(len(self._fonts), count, p=self._shares)
        sheets = [self._typeset(label, self._fonts[i], rng) for label, i in zip(labels, fonts, strict=True)]
        ink = torch.from_numpy(np.stack([sheet for sheet, _ in sheets]))[:, None] / 255
        stretch = torch.tensor([4 / aspect for _, aspect in sheets]).view(-1, 1, 1, 1).clamp(0.4, 4)
        dice = Dice(rng, count)
        ink = _warp(ink, stretch, dice)
        sigma = 0.4 + (softness - 0.4) * dice.uniform(0, 1) ** 1.5
        ink = blur(ink, sigma, stretch, dice)
        return Words(quantise(_paint(ink, dice)), labels, stretch)

    def _typeset(self, text: str, font: Font, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """The ink around a crop of `text`, and the crop's aspect ratio."""
        spacing = rng.uniform(-0.03, 0.06 if rng.random() < 0.85 else 0.35) * FONT_SIZE
        glyphs = _line(text, font, spacing)
        left, top = min(x for _, x, _ in glyphs), min(y for _, _, y in glyphs)
        right = max(x + bitmap.width for bitmap, x, _ in glyphs)
        bottom = max(y + bitmap.height for bitmap, _, y in glyphs)
        margins = (rng.random(4) ** 2 * (0.35, 0.25, 0.35, 0.25) - 0.02) * (bottom - top)
        margins *= 1.8 if rng.random() < 0.1 else 1
        width, height = right - left + margins[0] + margins[2], bottom - top + margins[1] + margins[3]
        neighbours = rng.random(4) < 0.15
        for side in np.flatnonzero(neighbours):
            other = _line(self.vocabulary.draw(rng), font, spacing)
            gap, lead = rng.uniform(0.2, 0.4) * FONT_SIZE, rng.uniform(0.95, 1.25) * FONT_SIZE
            length = other[-1][1] + other[-1][0].width
            dx, dy = ((left - gap - length, 0), (-gap, -lead), (right + gap, 0), (-gap, lead))[side]
            glyphs += [(bitmap, round(x + dx), round(y + dy)) for bitmap, x, y in other]
        pad_x, pad_y = width * (_SHEET[0] / HR_SIZE[1] - 1) / 2, height * (_ZOOM - 1) / 2
        sheet = Image.new("L", (math.ceil(width + 2 * pad_x), math.ceil(height + 2 * pad_y)))
        dx, dy = round(pad_x + margins[0] - left), round(pad_y + margins[1] - top)
        for bitmap, x, y in glyphs:
            sheet.paste(255, (x + dx, y + dy), bitmap)
        return np.asarray(sheet.resize(_SHEET, Image.Resampling.BILINEAR)), float(width / height)


def _weight(font: Font, family_size: int) -> float:
    """Large families count for more than small ones but not in proportion; signs prefer upright, heavy cuts."""
    style = f"{font.family} {font.style}".lower()
    rare = sum(part in style for part in ("italic", "oblique", "thin", "hairline", "light", "mono", "script"))
    heavy = any(part in style for part in ("bold", "black", "medium"))
    return family_size**-0.3 * 0.3**rare * (1.5 if heavy else 1)


def _line(text: str, font: Font, spacing: float) -> list[tuple[Image.Image, int, int]]:
    glyphs, pen = [], 0.0
    for character in text:
        bitmap, left, top, advance = font.glyph(character)
        glyphs.append((bitmap, round(pen + left), top))
        pen += advance + spacing
    return glyphs


def _warp(sheets: Tensor, stretch: Tensor, dice: Dice) -> Tensor:
    """Crop Nx1x48x160 sheets to 32x128 under rotation, slant, perspective and curvature."""
    y, x = (torch.linspace(1 / side - 1, 1 - 1 / side, side) for side in HR_SIZE)
    y = y[:, None]
    slope = dice.normal() * (0.04 + 0.25 * dice.chance(0.2))
    curve = dice.normal() * 0.35 * dice.chance(0.08)
    taper = dice.normal().clamp(-2, 2) * 0.1 * dice.chance(0.25)
    slant = dice.normal() * 0.035 * stretch * dice.chance(0.3)
    room = 1 + 0.8 * slope.abs() + 0.4 * curve.abs() + 0.8 * taper.abs()
    source_y = y * room * (1 + taper * x) + slope * x + curve * (x.square() - 0.5)
    source_x = x * (1 + 0.7 * slant.abs()) + slant * y + 0.5 * taper * (x.square() - 1)
    grid = torch.stack([source_x[:, 0] * HR_SIZE[1] / _SHEET[0], source_y[:, 0] / _ZOOM], -1)
    return F.grid_sample(sheets, grid, align_corners=False)


def _paint(ink: Tensor, dice: Dice) -> Tensor:
    """Colours, stroke weight, shadows, uneven light and grain for Nx1x32x128 ink."""
    ink = (1.1 * (ink * dice.uniform(1, 2.6)).tanh()).clamp(min=-0.1)
    contrast = 0.09 + 0.8 * dice.uniform(0, 1) ** 1.3
    dark = dice.uniform(0, 1) * (1 - contrast)
    light_text = dice.chance(0.45)
    paper, pen = dark + contrast * (1 - light_text), dark + contrast * light_text

    def tinted(grey: Tensor) -> Tensor:
        tint = dice.normal((3, 1, 1)) * (0.025 + 0.15 * dice.chance(0.4))
        return grey + tint - (tint * torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1)).sum(1, keepdim=True)

    paper_colour = tinted(paper)
    pen_colour = tinted(pen).lerp(paper_colour + pen - paper, dice.uniform(0, 1))
    shadow = F.avg_pool2d(ink, 3, 1, 1).roll((1, 2), (2, 3)) * (1 - ink) * dice.normal() * 0.5 * dice.chance(0.12)
    texture = (
        dice.uniform(0, 0.12) * dice.field(1, (2, 4), HR_SIZE)
        + dice.uniform(0, 0.2) * dice.chance(0.25) * dice.field(1, (7, 16), HR_SIZE)
        + dice.uniform(0, 0.08) * dice.chance(0.6) * dice.field(1, (18, 50), HR_SIZE)
    )
    y = torch.linspace(-1, 1, HR_SIZE[0])[:, None] * dice.normal().sign()
    edge = (8 * (y - dice.uniform(0.85, 1.1))).sigmoid() * dice.normal() * dice.chance(0.12)
    fading = 1 + 0.15 * dice.field(1, (2, 5), HR_SIZE)
    return paper_colour + (pen_colour - paper_colour) * (ink * fading) + contrast * (shadow + texture + edge)
