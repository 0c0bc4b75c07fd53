"""Synthetic leaf images for the demo and for tests. They are no evidence of accuracy on real photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.runtime.errors import LeafdxError

CONDITIONS = ("healthy", "rust", "leaf spot", "blight")
_BACKGROUNDS = ((206, 203, 208), (224, 220, 212), (184, 184, 192), (232, 232, 230), (198, 192, 186))


@dataclass
class _Blade:
    """Per-pixel coordinates and colours of a leaf blade. ``u`` runs from -1 at the stalk to 1 at the tip."""

    u: np.ndarray
    v: np.ndarray
    depth: np.ndarray  # signed distance to the margin, positive inside
    colour: np.ndarray  # (size, size, 3)
    pixel_size: float  # in the units of `u`
    rng: np.random.Generator

    def paint_layer(self, colour: tuple[int, int, int], opacity: np.ndarray) -> None:
        self.colour += (np.array(colour, np.float32) - self.colour) * opacity.clip(0, 1)[..., None]

    def sample_noise(self, grid_size: int) -> np.ndarray:
        """Return smooth noise of about unit variance, interpolated from a square grid of ``grid_size``."""
        coarse = Image.fromarray(self.rng.standard_normal((grid_size, grid_size), dtype=np.float32))
        return np.asarray(coarse.resize(self.u.shape, Image.Resampling.BICUBIC))

    def sample_spots(self, count: int, radii: tuple[float, float], mask: np.ndarray) -> np.ndarray:
        """Return each pixel's distance, in spot radii, to the nearest of ``count`` spots within ``mask``."""
        nearest = np.full_like(self.u, 9)
        for index in self.rng.choice(np.flatnonzero(mask), count):
            radius = self.rng.uniform(*radii)
            extent = int(4 * radius / self.pixel_size) + 1
            row, column = divmod(index, len(self.u))
            window = np.s_[max(row - extent, 0) : row + extent, max(column - extent, 0) : column + extent]
            distance = np.hypot(self.u[window] - self.u.flat[index], self.v[window] - self.v.flat[index])
            nearest[window] = np.minimum(nearest[window], distance / radius)
        return nearest


def draw_leaf(condition: str, seed: int, size: int = 256) -> Image.Image:
    """Return a deterministic square image of one leaf in one of `CONDITIONS`."""
    if condition not in CONDITIONS:
        raise LeafdxError(f"condition={condition!r} is invalid; expected one of: {', '.join(CONDITIONS)}.")
    rng = np.random.default_rng([CONDITIONS.index(condition), seed])
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j].astype(np.float32)
    blade = create_blade(x, y, rng)
    shading = paint_healthy_tissue(blade)
    if condition != "healthy":
        {"rust": paint_rust, "leaf spot": paint_spots, "blight": paint_blight}[condition](blade)
    blade.colour *= (shading + 0.022 * blade.sample_noise(110))[..., None]

    stalk = np.minimum(0.016 - 0.03 * (blade.u + 1) - np.abs(blade.v), 0.11 - np.abs(blade.u + 1.07))
    blade.paint_layer((128, 146, 70), np.minimum(stalk, 0.004 - blade.depth) / blade.pixel_size + 0.5)
    inside = np.maximum(blade.depth, stalk)
    shadow_offset = size // 50
    shadow = (np.pad(inside, (shadow_offset, 0), "edge")[:size, :size] / 0.12 + 0.55).clip(0, 1) ** 1.5
    background = np.array(_BACKGROUNDS[rng.integers(len(_BACKGROUNDS))], np.float32)
    image = background * (1 - 0.38 * shadow + 0.008 * blade.sample_noise(128))[..., None]
    image += (blade.colour - image) * (inside / blade.pixel_size + 0.5).clip(0, 1)[..., None]
    light = rng.uniform(0.95, 1.06) + rng.normal(0, 0.035) * x + rng.normal(0, 0.035) * y
    image *= (light - 0.04 * (x * x + y * y))[..., None]
    return Image.fromarray(image.clip(0, 255).astype(np.uint8))


def write_synthetic_photos(directory: PathLike, per_class: int, seed: int = 0, size: int = 256) -> Path:
    """Write ``per_class`` JPEGs to a subdirectory for each condition, and return ``directory``."""
    for condition in CONDITIONS:
        for index in range(per_class):
            name = f"{condition.replace(' ', '-')}-{seed}-{index + 1:02}.jpg"
            with write_atomically(Path(directory, condition, name)) as temporary_path:
                draw_leaf(condition, seed * 1_000_003 + index, size).save(temporary_path, quality=90)
    return Path(directory)


def create_blade(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> _Blade:
    angle, length = rng.uniform(0, 2 * np.pi), rng.uniform(0.78, 0.88)
    cos, sin = float(np.cos(angle)) / length, float(np.sin(angle)) / length
    u = x * cos + y * sin - 0.07
    v = y * cos - x * sin + rng.uniform(-0.13, 0.13) * (u * u - 0.4)
    position = ((u + 1) / 2).clip(0, 1)
    profile = position ** rng.uniform(0.55, 0.75) * (1 - position) ** rng.uniform(0.9, 1.1)
    teeth = (u * rng.uniform(9, 14) + 0.4 * (v > 0)) % 1
    width = profile / profile.max() * (rng.uniform(0.5, 0.64) + rng.uniform(0.008, 0.028) * teeth)
    depth = 0.85 * (width - np.abs(v)) - (np.abs(u) - 0.99).clip(0)
    return _Blade(u, v, depth, np.zeros((*u.shape, 3), np.float32), 2 / length / len(u), rng)


def paint_healthy_tissue(blade: _Blade) -> np.ndarray:
    """Paint the blade and its veins, and return its shading factors, shape (size, size)."""
    rng, offset = blade.rng, np.abs(blade.v)
    blade.colour += np.array([66, 122, 52], np.float32) * rng.uniform(0.88, 1.12) + rng.normal(0, 4, 3)
    blade.paint_layer((104, 150, 62), 0.25 + 0.14 * blade.sample_noise(6))
    vein_count = rng.uniform(3.0, 4.0)
    phase = (blade.u - 0.65 * offset - 0.75 * offset**2) * vein_count + 0.4 * (blade.v > 0)
    phase += 0.025 * blade.sample_noise(9)
    vein_distance = np.abs(phase % 1 - 0.5) / vein_count
    minor_veins = np.maximum(*(1 - np.abs(blade.sample_noise(grid_size)) / 0.16 for grid_size in (26, 34)))
    blade.paint_layer((132, 172, 92), 0.16 * minor_veins)
    vein_width, midrib_width = 0.021 - 0.012 * offset, 0.018 - 0.011 * blade.u.clip(-1, 1)
    blade.paint_layer((156, 190, 108), (0.75 - 0.8 * offset) * (1 - vein_distance / vein_width).clip(0))
    blade.paint_layer((172, 198, 122), 1.2 * (1 - offset / midrib_width).clip(0, 0.75))
    fold = rng.uniform(-0.09, 0.09) * np.tanh(blade.v * 40) * (1 - offset)
    ripple = 0.055 * np.sin(2 * np.pi * phase) + 0.05 * np.cos(2 * np.pi * phase)
    blade.paint_layer((205, 225, 195), 0.05 * blade.sample_noise(5) + 0.6 * ripple * blade.sample_noise(4))
    return 0.84 + fold + ripple + 0.16 * (blade.depth / 0.07).clip(0, 1)


def paint_rust(blade: _Blade) -> None:
    """Paint many small orange pustules, in loose clusters."""
    density = blade.sample_noise(6)
    mask = (blade.depth > 0.04) & (density >= np.quantile(density[blade.depth > 0.04], 0.3))
    distance = blade.sample_spots(int(blade.rng.integers(35, 85)), (0.017, 0.036), mask)
    distance += 0.1 * blade.sample_noise(70)
    blade.paint_layer((196, 186, 62), 0.42 * (2.3 - distance))
    blade.paint_layer((226, 128, 28), 4 * (1.1 - distance))
    blade.paint_layer((150, 66, 20), 2 * (0.6 - distance))


def paint_spots(blade: _Blade) -> None:
    """Paint round spots with a pale centre, a dark rim and a faint halo."""
    distance = blade.sample_spots(int(blade.rng.integers(7, 15)), (0.042, 0.088), blade.depth > 0.08)
    distance += 0.07 * blade.sample_noise(34)
    blade.paint_layer((168, 176, 66), 0.7 * (1.7 - distance))
    blade.paint_layer((66, 36, 34), 8 * (1.05 - distance))
    blade.paint_layer((200, 184, 156), (6 * (0.66 - distance)).clip(0, 0.9))


def paint_blight(blade: _Blade) -> None:
    """Paint large necrotic patches that spread from the margin."""
    margin = (blade.depth > 0.01) & (blade.depth < 0.14)
    distance = blade.sample_spots(int(blade.rng.integers(2, 4)), (0.26, 0.44), margin)
    distance += 0.11 * blade.sample_noise(10) + 0.045 * blade.sample_noise(30)
    blade.paint_layer((190, 184, 70), (1.9 * (1.4 - distance)).clip(0, 0.85))
    blade.paint_layer((64, 44, 30), (12 * (1.02 - distance)).clip(0, 0.94))
    rings = 0.5 + 0.2 * np.sin(26 * distance) + 0.12 * blade.sample_noise(40)
    blade.paint_layer((134, 98, 60), (4 * (0.9 - distance)).clip(0, 1) * rings)
