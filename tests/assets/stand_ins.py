"""Pictures that stand in for MNIST, and for photos of birds and places."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def digits(count, seed=0):
    """White digits on black, each turned, sized and moved in its own way, and their labels."""
    random, font = np.random.default_rng(seed), ImageFont.load_default(44)
    glyphs = [Image.new("L", (56, 56)) for _ in range(10)]
    for digit, glyph in enumerate(glyphs):
        ImageDraw.Draw(glyph).text((28, 28), str(digit), 255, font, "mm", stroke_width=1)
    labels = random.integers(10, size=count)
    moves = random.uniform(-1, 1, (count, 3)) * [15, 3, 3]
    turned = (
        glyphs[d].rotate(a, Image.Resampling.BILINEAR, translate=(x, y))
        for d, (a, x, y) in zip(labels, moves, strict=True)
    )
    return np.array([picture.reduce(2) for picture in turned]), labels


def place(kind, random, size):
    """Green or blue, with blotches at several scales."""
    pixels = np.array({"land": (90, 130, 60), "water": (60, 120, 180)}[kind]) + random.normal(0, 10, 3)
    for cells in 4, 16, 128:
        blotches = Image.fromarray(random.integers(256, size=(cells, cells), dtype=np.uint8))
        pixels = pixels + (np.array(blotches.resize(size, Image.Resampling.BICUBIC))[..., None] - 128.0) / 5
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def bird(kind, random):
    """A waterbird has the longer neck."""
    picture, neck = Image.new("RGBA", (80, 80)), random.uniform(*{"landbird": (5, 20), "waterbird": (20, 38)}[kind])
    pen, colour = ImageDraw.Draw(picture), tuple(random.integers(256, size=3).tolist())
    pen.ellipse((random.uniform(2, 15), 42, 60, random.uniform(62, 75)), colour)
    pen.line((52, 52, 58, 48 - neck), colour, 8)
    pen.ellipse((50, 40 - neck, 67, 55 - neck), colour)
    pen.polygon((66, 45 - neck, 78, 48 - neck, 66, 51 - neck), "orange")
    return picture


def write_waterbirds(root, size=(100, 75)):
    random = np.random.default_rng(0)
    for folder, count in {"birds/landbird": 60, "birds/waterbird": 7, "places/land": 30, "places/water": 30}.items():
        (root / folder).mkdir(parents=True)
        asset, kind = folder.split("/")
        for number in range(count):
            picture = bird(kind, random) if asset == "birds" else place(kind, random, size)
            picture.save(root / folder / f"{number}.{'png' if asset == 'birds' else 'jpg'}")
    return root / "birds", root / "places"
