"""The HTML report and the CSV files of the Siamese paper's experiments."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.experiments.photo_study import PhotoStudy
from leafdx.experiments.report_sections import (
    Sections,
    TableRow,
    build_data_summary,
    format_claim_verdict,
    write_index_page,
    write_result_table,
)
from leafdx.experiments.runner import CompletedTrials
from leafdx.experiments.siamese import published_results as paper
from leafdx.metrics import compute_confusion_matrix
from leafdx.photos.decoding import read_photo
from leafdx.photos.preprocessing import FILTER_SIZE, apply_median_filter, resize_to_square
from leafdx.reports.chart_rendering import Chart, create_axes, create_chart
from leafdx.reports.charts import plot_confusion_matrix, plot_lines, plot_tsne
from leafdx.reports.html import Block, Gallery, Picture
from leafdx.tables.formatting import format_percent

type AccuracyCurves = dict[str, dict[int, float]]  # by method, then by ascending sample size

_CITATION = "Research on Identification of Crop Leaf Pests and Diseases Based on Few-Shot Learning (2023)"
_BASELINE_METHODS = ("forest", "svm", "resnet", "alexnet", "vgg")
_ONE_SHOT_TITLE = "siamese, one support photo"
_SURFACE_SIZE = 32  # cells along each axis of a plotted Fourier spectrum


def write_report(
    study: PhotoStudy, size_trials: CompletedTrials, new_class_trials: CompletedTrials, directory: Path
) -> Path:
    """Write ``index.html``, ``table2.csv`` and ``table3.csv``."""
    curves: AccuracyCurves = {method: {} for method in (*_BASELINE_METHODS, "siamese")}
    for trial, result in size_trials:
        curves.setdefault(trial["method"], {})[trial["size"]] = result["accuracy"]
    curves[_ONE_SHOT_TITLE] = {
        t["size"]: r["one_shot_accuracy"] for t, r in size_trials if t["method"] == "siamese"
    }
    trial, result = next(pair for pair in size_trials if "vectors" in pair[1])
    names, test, figure_rows = np.array(study.classes)[study.labels], trial["test"], result["figure_rows"]
    split_text = "The data's own split was kept" if study.predefined_split else "The split is about 3:1"
    split_text += f": {trial['size']} photos to draw training samples from, and {len(test)} to test."
    summary = build_data_summary(study, {"Photos": len(study.samples)}, split_text)
    lines = {method: ([*map(str, curve)], [*curve.values()]) for method, curve in curves.items()}
    confusion = compute_confusion_matrix(study.labels[test], result["predicted_labels"], len(study.classes))
    filters = [Picture(_upscale_pixels(pixels, 64)) for pixels in np.array(result["filters"], np.uint8)]
    pixels, maps = study.arrays.get_features("siamese", figure_rows), np.array(result["activation_maps"])
    sections: Sections = {
        "Summary": [*summary, *_format_verdicts(study, curves, len(test))],
        "Table 2 and Figure 7: accuracy by sample size": [
            _write_table_2(study, curves, directory),
            "siamese compares a photo with all its training samples. With one support photo, it follows the "
            "paper instead, and compares with one test photo of each class (the mean of many draws). "
            "auto, leafdx's default, has a pretrained backbone; all the others are trained from scratch.",
            plot_lines(lines, "Training samples", "Accuracy", "Figure 7: leafdx's results.", percent=True),
        ],
        "Table 3: classes left out of training": _write_table_3(study, new_class_trials, directory),
        "Figure 3: the median filter": _build_median_filter_figure(study.samples[figure_rows[0]]),
        "Figure 8: deep filters": [Gallery(filters, "The input that maximizes each of Conv2's filters.", 64)],
        "Figure 9: feature areas": _build_activation_galleries(pixels, maps, names[figure_rows].tolist()),
        "Figure 10: confusion matrix and t-SNE": [
            plot_confusion_matrix(confusion, study.classes, f"After training on all {trial['size']} photos."),
            plot_tsne(
                np.array(result["vectors"]), names[test], "The test photos' feature vectors.", study.seed
            )
            if len(test) > 1
            else "One test photo is too few for t-SNE.",
        ],
    }
    return write_index_page(
        directory, "A Siamese network with attention", _CITATION, "photos and classes", sections
    )


def _format_verdicts(study: PhotoStudy, curves: AccuracyCurves, test_count: int) -> list[str]:
    siamese = curves["siamese"]
    counterexamples = [
        f"{method} from {size} samples"
        for method in _BASELINE_METHODS
        for size in siamese
        if curves[method][size] > siamese[size]
    ]
    verdict = format_claim_verdict(counterexamples, "better")
    if study.reductions:
        verdict += ", but it takes --full to give ResNet, AlexNet and VGG as many steps"
    texts = [
        f"The paper finds its network at least as accurate as each baseline at every size. That {verdict}."
    ]
    if 90 in siamese:
        texts.append(
            f"The paper reaches more than 91% from 90 samples. That "
            f"{'holds' if siamese[90] > 0.91 else 'does not hold'} here, with {format_percent(siamese[90])}; "
            f"the paper's protocol of one support photo gives {format_percent(curves[_ONE_SHOT_TITLE][90])}."
        )
    caveat = f"One test photo is worth {100 / test_count:.1f} points, and this is one seed"
    return [*texts, f"{caveat}: small gaps may be chance."]


def _write_table_2(study: PhotoStudy, curves: AccuracyCurves, directory: Path) -> Block:
    *sizes, total_size = curves["siamese"]
    rows: list[TableRow] = []
    for method, curve in curves.items():
        rows.append([method, "leafdx", *curve.values()])
        for crop in paper.find_matching_crops(study.classes):
            if any(published := [paper.get_table_2_accuracy(crop, method, size) for size in [*sizes, None]]):
                rows.append([method, f"paper, {crop}", *published])
    header = ["Method", "Source", *map(str, sizes), f"All ({total_size})"]
    caption = "Test accuracy by training samples. The paper's All is 900 for apple and 2800 for potato"
    return write_result_table(directory / "table2.csv", header, rows, caption)


def _write_table_3(study: PhotoStudy, completed_trials: CompletedTrials, directory: Path) -> list[Block]:
    crops, rows = paper.find_matching_crops(study.classes), list[TableRow]()
    header = ["Training samples", "New classes", "Taught", "One support photo"]
    header += [*(f"Paper, {crop}" for crop in crops), "Left out"]
    for trial, result in completed_trials:
        size, new_count = result["training_count"], trial["new_class_count"]
        published = [paper.get_table_3_accuracy(crop, new_count, size) for crop in crops]
        new_classes = "; ".join(study.classes[label] for label in result["new_labels"])
        rows.append(
            [size, new_count, result["accuracy"], result["one_shot_accuracy"], *published, new_classes]
        )
    table = write_result_table(directory / "table3.csv", header, rows, "Test accuracy over all classes")
    if not rows:
        return ["This needs three classes or more: two to train on, and one to leave out."]
    return [
        table,
        "Taught: each new class joins the support set, as with leafdx teach, with as many training photos as "
        "an average known class has. One support photo is the paper's protocol.",
    ]


def _build_median_filter_figure(sample: Sample) -> list[Block]:
    """Show a photo and its Fourier spectrum, before and after the filter."""
    original = resize_to_square(read_photo(sample, FILTER_SIZE))
    filtered = Image.fromarray(apply_median_filter(np.asarray(original)))
    before, after = (
        np.abs(np.fft.fftshift(np.fft.fft2(np.asarray(photo.convert("L"))))) for photo in (original, filtered)
    )
    is_high = np.hypot(*(np.indices((FILTER_SIZE, FILTER_SIZE)) - FILTER_SIZE // 2)) > FILTER_SIZE / 4
    energy_ratio = np.square(after[is_high]).sum() / max(np.square(before[is_high]).sum(), 1e-9)
    return [
        Gallery([Picture(original, "(a) Original"), Picture(filtered, "(c) Filtered")], width=FILTER_SIZE),
        _plot_fourier_surface(before, "(b) The original's spectrum."),
        _plot_fourier_surface(after, "(d) The filtered photo's spectrum."),
        f"The filter keeps {energy_ratio:.0%} of this photo's energy above a quarter of a cycle per pixel.",
    ]


def _plot_fourier_surface(amplitudes: np.ndarray, caption: str) -> Chart:
    heights = np.log10(1 + amplitudes).reshape(2 * (_SURFACE_SIZE, FILTER_SIZE // _SURFACE_SIZE)).mean((1, 3))
    frequencies = np.meshgrid(*2 * [(np.arange(_SURFACE_SIZE) + 0.5) / _SURFACE_SIZE - 0.5])
    with create_axes(4.6, 4.0) as placeholder:
        placeholder.set_axis_off()
        axes = placeholder.figure.add_subplot(projection="3d")
        axes.plot_surface(*frequencies, heights, cmap="viridis", vmin=2, vmax=5, rasterized=True)
        axes.set(xlabel="Cycles per pixel", ylabel="Cycles per pixel", zlabel="log10 amplitude")
        axes.set(zlim=(2, 5.5), xticks=[-0.5, 0, 0.5], yticks=[-0.5, 0, 0.5])
        axes.set_box_aspect(None, zoom=0.85)
        return create_chart(axes, caption)


def _build_activation_galleries(rows: np.ndarray, maps: np.ndarray, names: Sequence[str]) -> list[Gallery]:
    """Show overlays, activation maps and preprocessed photos, in the paper's order."""
    photos = [_upscale_pixels(row.reshape(64, 64, 3), 128) for row in rows]
    colours = matplotlib.colormaps["inferno"](maps, bytes=True)[..., :3]
    heatmaps = [_upscale_pixels(pixels, 128, Image.Resampling.BILINEAR) for pixels in colours]
    overlays = [Image.blend(photo, heatmap, 0.5) for photo, heatmap in zip(photos, heatmaps, strict=True)]
    return [
        Gallery([Picture(image, text=name) for image, name in zip(images, names, strict=True)], caption, 128)
        for images, caption in (
            (overlays, "The two below, blended."),
            (heatmaps, "The activation of Conv2's filters, from dark to bright."),
            (photos, "The first test photo of each class, as the network's input."),
        )
    ]


def _upscale_pixels(pixels: np.ndarray, size: int, resampling: int = Image.Resampling.NEAREST) -> Image.Image:
    return Image.fromarray(pixels).resize((size, size), resampling)
