"""Images without a leaf: soil and weeds from field photos, and generated surfaces, hands and clutter."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

SCENE_SIZE = 256
Colour = tuple[int, int, int]


def generate_noise(rng: np.random.Generator, min_grid_size: int = 3, falloff: float = 0.6) -> np.ndarray:
    """Return fractal noise with unit variance, shape (SCENE_SIZE, SCENE_SIZE)."""
    total, grid_size, amplitude = np.zeros((SCENE_SIZE, SCENE_SIZE), np.float32), min_grid_size, 1.0
    while grid_size <= SCENE_SIZE:
        layer = Image.fromarray(rng.standard_normal((grid_size, grid_size), np.float32))
        total += amplitude * np.asarray(layer.resize((SCENE_SIZE, SCENE_SIZE), Image.Resampling.BILINEAR))
        grid_size, amplitude = grid_size * 3, amplitude * falloff
    return (total - total.mean()) / total.std()


def convert_to_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def find_bare_ground(photo: Image.Image) -> np.ndarray:
    """Return a mask of the large non-green regions at the border: soil, straw and hands, but no lesions."""
    red, green, blue = np.asarray(photo.filter(ImageFilter.BoxBlur(1)), np.float32).transpose(2, 0, 1)
    is_bare = (green < 1.02 * red) & (green - blue < 0.33 * green + 8)
    regions, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(is_bare, 9), 9))
    border_labels = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    return np.isin(regions, border_labels[border_labels > 0])


class BackgroundGenerator:
    """Generates backgrounds. It does not use the field photos' labels."""

    def __init__(self, field_photos: Sequence[Image.Image]) -> None:
        self._field_photos = field_photos
        self._soil_patches = []
        for photo in field_photos:
            coverage = ndimage.uniform_filter(find_bare_ground(photo).astype(np.float32), 96, mode="constant")
            if coverage.max() > 0.93:
                y, x = np.unravel_index(coverage.argmax(), coverage.shape)
                self._soil_patches.append(photo.crop((int(x) - 48, int(y) - 48, int(x) + 48, int(y) + 48)))

    def generate_background(self, rng: np.random.Generator, include_weeds: bool = True) -> Image.Image:
        generators = (
            [self.generate_soil] * 2
            + [generate_surface] * 2
            + [generate_clutter]
            + [self.generate_weeds] * 2 * include_weeds
        )
        background = generators[rng.integers(len(generators))](rng)
        return add_hand(background, rng) if rng.random() < 0.25 else background

    def generate_soil(self, rng: np.random.Generator) -> Image.Image:
        ground = _blend_mosaic(self._soil_patches, int(rng.integers(1, 4)), rng)
        grey = ground.mean(axis=2, keepdims=True)
        tint = np.array([1.1, 1.0, 0.85]) ** rng.uniform(0, 2)
        return convert_to_image((ground + rng.random() * (grey * tint - ground)) * rng.uniform(0.45, 1.2))

    def generate_weeds(self, rng: np.random.Generator) -> Image.Image:
        """Return blurred, distant foliage."""
        mosaic = _blend_mosaic(self._field_photos, int(rng.integers(4, 7)), rng)
        foliage = convert_to_image(mosaic * rng.uniform(0.5, 1.0))
        return foliage.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 2)))


def _blend_mosaic(tiles: Sequence[Image.Image], column_count: int, rng: np.random.Generator) -> np.ndarray:
    step = SCENE_SIZE // column_count + 1
    size = step * 5 // 4
    window = np.minimum(np.arange(size) + 1, np.arange(size, 0, -1)).astype(np.float32) ** 3
    total = np.zeros((SCENE_SIZE + size, SCENE_SIZE + size, 4), np.float32)
    for y in range(0, SCENE_SIZE, step):
        for x in range(0, SCENE_SIZE, step):
            tile = tiles[int(rng.integers(len(tiles)))].resize((size, size))
            tile = tile.rotate(90 * int(rng.integers(4)))
            weighted = (
                np.dstack([np.asarray(tile), np.ones((size, size))]) * np.outer(window, window)[..., None]
            )
            total[y : y + size, x : x + size] += weighted
    return total[:SCENE_SIZE, :SCENE_SIZE, :3] / total[:SCENE_SIZE, :SCENE_SIZE, 3:]


def _sample_colour(rng: np.random.Generator) -> Colour:
    channels = rng.uniform(10, 245) + rng.normal(0, rng.choice([8, 25, 70]), 3)
    red, green, blue = channels.clip(0, 255)
    return int(red), int(green), int(blue)


def generate_surface(rng: np.random.Generator) -> Image.Image:
    """Imitate paper, cloth, wood or sky: two colours blended by noise, stripes or a gradient."""
    y, x = np.mgrid[:SCENE_SIZE, :SCENE_SIZE] / SCENE_SIZE
    position = x * np.cos(angle := rng.uniform(0, np.pi)) + y * np.sin(angle)
    patterns = [
        0 * x,
        position,
        generate_noise(rng, 2, rng.uniform(0.2, 1.2)) / 4,
        np.sin(position * rng.uniform(20, 200) + generate_noise(rng)) / 4,
    ]
    first, second = np.array(_sample_colour(rng)), np.array(_sample_colour(rng))
    mixed = first + patterns[rng.integers(4)][..., None] * (second - first) * rng.random()
    return convert_to_image(mixed + rng.normal(0, rng.uniform(0, 6), (SCENE_SIZE, SCENE_SIZE, 1)))


def generate_clutter(rng: np.random.Generator) -> Image.Image:
    """Imitate artificial objects and landscapes with overlapping rectangles, ellipses, lines and text."""
    canvas = generate_surface(rng)
    if rng.random() < 0.5:
        heights = np.arange(SCENE_SIZE)[:, None] + rng.uniform(0, 25) * generate_noise(rng)[0]
        horizon = heights > rng.uniform(60, 190)
        land = np.array(_sample_colour(rng)) * (1 + 0.3 * generate_noise(rng, 12, 1.0))[..., None]
        canvas.paste(convert_to_image(land), mask=Image.fromarray(horizon))
    draw = ImageDraw.Draw(canvas)
    for _ in range(int(np.exp(rng.uniform(0, 5.5)))):
        corner = rng.uniform(-20, SCENE_SIZE, 2)
        box = [*corner.tolist(), *(corner + np.exp(rng.uniform(1, 5, 2))).tolist()]
        kind = rng.integers(6)
        if kind == 0:
            words = "".join(rng.choice(list("abcdefghik 0123"), 12))
            draw.text((box[0], box[1]), words, _sample_colour(rng), font_size=int(rng.integers(8, 30)))
        elif kind == 1:
            draw.line(box, _sample_colour(rng), int(rng.integers(1, 5)))
        else:
            (draw.ellipse if kind == 2 else draw.rectangle)(box, _sample_colour(rng))
    shaded = np.asarray(canvas) * (1 + rng.uniform(0, 0.2) * generate_noise(rng, 3, 0.8))[..., None]
    return convert_to_image(shaded).filter(ImageFilter.GaussianBlur(rng.uniform(0, 1)))


def add_hand(background: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Return ``background`` with a palm and fingers that extend from one edge."""
    shape = Image.new("L", (SCENE_SIZE, SCENE_SIZE))
    draw, width, centre = ImageDraw.Draw(shape), rng.uniform(22, 48), rng.uniform(60, 200)
    draw.ellipse(
        [centre - 2.3 * width, SCENE_SIZE - 2 * width, centre + 2.3 * width, SCENE_SIZE + 3 * width], 255
    )
    for finger in np.arange(-1.5, 2):
        x, top = centre + finger * width * 1.12, SCENE_SIZE - width * rng.uniform(3.5, 5.5)
        draw.rounded_rectangle([x - width / 2, top, x + width / 2, SCENE_SIZE], width / 2, 255)
    shape = shape.rotate(rng.uniform(-20, 20)).rotate(90 * int(rng.integers(4)))
    shading = np.asarray(shape.filter(ImageFilter.GaussianBlur(width / 4))) / 255 + 0.04 * generate_noise(rng)
    skin = np.array([235, 185, 160]) * rng.uniform(0.35, 1.05) ** np.array([1, 1.2, 1.3])
    hand = convert_to_image(skin * shading[..., None])
    return Image.composite(hand, background, shape.filter(ImageFilter.BoxBlur(1)))
