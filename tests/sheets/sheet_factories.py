"""Sheets of ellipses, whose areas are known."""

import math

import numpy as np
from PIL import Image, ImageDraw

GREEN, BROWN, WHITE = (62, 122, 48), (128, 74, 30), (245, 245, 242)
LEAF_AREA = math.pi * 80 * 130
MASK_COLOURS = np.array([(0, 0, 0), (0, 176, 0), (255, 0, 0)], np.uint8)


class Sheet:
    """Drawn at twice the size and then reduced, so that edges are antialiased."""

    def __init__(self, background=WHITE, size=(900, 700)):
        self.image = Image.new("RGB", (2 * size[0], 2 * size[1]), background)

    def add_ellipse(self, x, y, x_radius=80, y_radius=130, colour=GREEN):
        box = 2 * (x - x_radius), 2 * (y - y_radius), 2 * (x + x_radius) - 1, 2 * (y + y_radius) - 1
        ImageDraw.Draw(self.image).ellipse(box, colour)
        return self

    def add_disc(self, x, y, radius, colour=BROWN):
        return self.add_ellipse(x, y, radius, radius, colour)

    def add_rectangle(self, x, y, width, height, colour):
        self.image.paste(colour, (2 * x, 2 * y, 2 * (x + width), 2 * (y + height)))
        return self

    def render_image(self):
        pixels = np.asarray(self.image.reduce(2))
        noisy = pixels + np.random.default_rng(0).normal(0, 1.5, pixels.shape)
        return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def create_two_leaf_sheet(background=WHITE):
    """The second leaf has one lesion of radius 20."""
    return Sheet(background).add_ellipse(200, 250).add_ellipse(500, 250).add_disc(500, 250, 20)
