"""Generate docs/images/web-app.png from synthetic photos: python -m scripts.web_screenshot"""

import io
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Page, expect

import leafdx
from leafdx.photos.synthetic import draw_leaf, write_synthetic_photos
from scripts.browser import launch_chromium, serve_in_thread

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "images" / "web-app.png"
ADVICE = "Pick off spotted leaves, and look again in a week."


def teach_and_diagnose(page: Page, photo_directory: Path, photo: Path) -> None:
    page.get_by_role("button", name="New project").click()
    page.get_by_role("textbox", name="Name").fill("Drawn leaves")
    page.get_by_role("button", name="Create project").click()
    expect(page.locator(".tabs")).to_be_visible()
    page.locator("input[webkitdirectory]").set_input_files(photo_directory)
    page.get_by_role("button", name="advice of leaf spot").click()
    page.get_by_role("textbox", name="Advice").fill(ADVICE)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("It has 32 photos")).to_be_visible(timeout=60_000)
    page.locator(".tabs").get_by_text("Diagnose").click()
    expect(page.get_by_text("Drop leaf photos here")).to_be_visible()
    page.locator("input[multiple][accept]").set_input_files(photo)
    page.locator(".evidence-photo").wait_for()


def capture_screenshot(page: Page) -> Image.Image:
    page.wait_for_function("() => [...document.images].every((image) => image.complete)")
    page.evaluate("() => scrollTo(0, 0)")
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def compose_screenshots(desktop: Image.Image, phone: Image.Image) -> Image.Image:
    """Place both screenshots side by side, each with rounded corners and a border."""
    canvas = Image.new("RGB", (desktop.width + phone.width + 84, desktop.height + 48), "#dce6da")
    top = (canvas.height - phone.height) // 2
    for screenshot, (x, y), border_width, radius in (
        (desktop, (24, 24), 2, 12),
        (phone, (desktop.width + 54, top), 8, 26),
    ):
        outer_size = (screenshot.width + 2 * border_width, screenshot.height + 2 * border_width)
        canvas.paste(
            "#39423b",
            (x - border_width, y - border_width),
            create_rounded_mask(outer_size, radius + border_width),
        )
        canvas.paste(screenshot, (x, y), create_rounded_mask(screenshot.size, radius))
    return canvas


def create_rounded_mask(size: tuple[int, int], radius: int) -> Image.Image:
    mask = Image.new("L", (4 * size[0], 4 * size[1]))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), 4 * radius, fill=255)
    return mask.reduce(4)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory, launch_chromium() as browser:
        photo_directory, photo = (
            write_synthetic_photos(Path(temporary_directory, "leaves"), 8),
            Path(temporary_directory, "IMG_2041.jpg"),
        )
        draw_leaf("leaf spot", 2041, 640).save(photo, quality=92)
        with serve_in_thread(Path(temporary_directory, "projects"), leafdx.train(photo_directory)) as port:
            desktop = browser.new_page(viewport={"width": 1080, "height": 985})
            desktop.goto(f"http://127.0.0.1:{port}/")
            teach_and_diagnose(desktop, photo_directory, photo)
            phone = browser.new_page(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)
            phone.goto(desktop.url.replace("diagnose", "teach"))
            expect(phone.locator(".tile")).to_have_count(32)
            canvas = compose_screenshots(capture_screenshot(desktop), capture_screenshot(phone))
    OUTPUT_PATH.parent.mkdir(exist_ok=True)
    canvas.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=500).save(OUTPUT_PATH, optimize=True)
    print(f"{OUTPUT_PATH}: {OUTPUT_PATH.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
