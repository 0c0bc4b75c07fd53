"""Time and memory of each command on photos, at usual and ten times usual size, beside the peer.

leafdx is timed as a whole cold process with its cache of embeddings off, unless a row says otherwise. The
peer is timed warm, with its libraries and network already loaded, on the same files.
"""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import leafdx
from benchmarks import peers
from benchmarks.protocol import iter_episodes
from benchmarks.timing import (
    ResourceUsage,
    create_phone_photo,
    measure_command,
    measure_leafdx,
    measure_leafdx_median,
    measure_seconds,
    write_class_directories,
)
from leafdx.data.samples import Dataset, Sample
from scripts.benchmark_data import FIELD_TASKS, LAB_TASKS, get_data_directory, load_crop_photos, load_photos

TRAINING_COUNTS = (250, 25)
SURVEY_COUNTS = (50, 500)
LARGE_PHOTO_COUNT = 100
SCAN_FILE_COUNTS = (100, 1000)
_PEER_PHOTO_COUNT = 16  # of each task: two batches


def measure_peer_seconds(directory: Path, max_count: int | None = None) -> float:
    """Time the embedding of a directory, from at most ``max_count`` photos. The classifier is negligible."""
    paths = sorted(directory.rglob("*.jpg"))
    count = min(max_count or len(paths), len(paths))
    subset = [paths[index * len(paths) // count] for index in range(count)]
    run_count = 3 if count < len(paths) else 1  # a short run is noisy, so the fastest counts
    seconds = min(measure_seconds(lambda: peers.embed_photos(subset)) for _ in range(run_count))
    return seconds * len(paths) / count


def print_row(title: str, usage: ResourceUsage, peer_seconds: float | None = None) -> None:
    memory = f"{usage.megabytes:.0f}" if usage.megabytes else ""
    comparison = f"{peer_seconds:.1f} | {peer_seconds / usage.seconds:.1f}x" if peer_seconds else " | "
    print(f"| {title} | {usage.seconds:.2f} | {memory} | {comparison} |", flush=True)


def time_training(scratch: Path, model_path: Path) -> None:
    samples = load_crop_photos("coffee", "train")
    for count in TRAINING_COUNTS:
        directory = write_class_directories(samples, count, scratch / f"examples-{count}")
        peer_seconds = measure_peer_seconds(directory)
        for command, options in {"train": ("-o", model_path), "evaluate": (), "check": ()}.items():
            usage = measure_leafdx(command, directory, *options, "--no-cache")
            print_row(f"`{command}`, {count} photos", usage, peer_seconds)
        measure_leafdx("train", directory, "-o", model_path)  # fills the cache
        usage = measure_leafdx("train", directory, "-o", model_path)
        print_row(f"`train` again with the cache, {count} photos", usage, peer_seconds)


def time_diagnosis(scratch: Path, model_path: Path) -> None:
    samples = load_crop_photos("coffee", "test")
    options = ("-m", model_path, "-o", scratch / "results.csv", "--no-cache")
    directory = write_class_directories(samples, 1, scratch / "single")
    peer_seconds = measure_command(sys.executable, "-m", "benchmarks.peers", directory).seconds
    usage = measure_leafdx_median("diagnose", directory, *options)
    print_row("`diagnose`, 1 photo; the peer is cold too", usage, peer_seconds)
    model = leafdx.load(model_path, cache=False)
    model.diagnose(directory)  # warm-up
    for count in SURVEY_COUNTS:
        directory = write_class_directories(samples, count, scratch / f"survey-{count}")
        peer_seconds = measure_peer_seconds(directory)
        print_row(
            f"`diagnose`, {count} photos", measure_leafdx("diagnose", directory, *options), peer_seconds
        )
        usage = ResourceUsage(measure_seconds(partial(model.diagnose, directory)))
        print_row(f"Python, warm, {count} photos", usage, peer_seconds)


def time_survey(
    scratch: Path, examples: Sequence[Sample], queries: Sequence[Sample], view_count: int
) -> tuple[ResourceUsage, float]:
    """Return the usage of `diagnose` on the repeated ``queries``, and the peer's seconds for them."""
    directory, model_path = Path(tempfile.mkdtemp(dir=scratch)), scratch / "task.leafdx"
    count = SURVEY_COUNTS[-1]
    for index in range(count):
        shutil.copy(queries[index * len(queries) // count].name, directory / f"{index:04}.jpg")
    model_path.unlink(missing_ok=True)
    leafdx.train(Dataset("photos", list(examples)), settings={"views": view_count}).save(model_path)
    usage = measure_leafdx(
        "diagnose", directory, "-m", model_path, "-o", scratch / "results.csv", "--no-cache"
    )
    return usage, measure_peer_seconds(directory, _PEER_PHOTO_COUNT)


def select_examples(task: str) -> list[Sample]:
    return next(iter_episodes(load_crop_photos(task, "train"), 5))


def time_tasks(scratch: Path, setting: str, tasks: Sequence[str]) -> None:
    """Diagnose each crop's own photos after five examples a class. Other crops would need more views."""
    runs = [time_survey(scratch, select_examples(task), load_crop_photos(task, "test"), 3) for task in tasks]
    usages = [usage for usage, _ in runs]
    total = ResourceUsage(sum(each.seconds for each in usages), 0, max(each.megabytes for each in usages))
    title = f"`diagnose`, {len(tasks)} {setting} crops x {SURVEY_COUNTS[-1]} photos"
    print_row(title, total, sum(seconds for _, seconds in runs))


def time_single_view(scratch: Path) -> None:
    """One view costs the same whatever the answer, so one model diagnoses every field crop."""
    queries = [sample for task in FIELD_TASKS for sample in load_crop_photos(task, "test")]
    title = f"`diagnose`, {SURVEY_COUNTS[-1]} field photos, `views=1`"
    print_row(title, *time_survey(scratch, select_examples("chilli"), queries, 1))


def time_starter(scratch: Path) -> None:
    directory = write_class_directories(load_photos("plantdoc", "*", "test"), 200, scratch / "plantdoc")
    usage = measure_leafdx("diagnose", directory, "-o", scratch / "results.csv", "--no-cache")
    print_row("`diagnose`, 200 PlantDoc photos, the starter model", usage, measure_peer_seconds(directory))


def time_large_photos(scratch: Path, model_path: Path) -> None:
    """Decoding time is proportional to the file size, which noise increases."""
    paths = [Path(sample.name) for sample in load_crop_photos("beans", "test")[:LARGE_PHOTO_COUNT:10]]
    for noise_level in (0, 9):
        (directory := scratch / f"large-{noise_level}").mkdir()
        contents = [create_phone_photo(path, noise_level) for path in paths]
        for index in range(LARGE_PHOTO_COUNT):
            (directory / f"{index}.jpg").write_bytes(contents[index % len(contents)])
        usage = measure_leafdx(
            "diagnose", directory, "-m", model_path, "-o", scratch / "large.csv", "--no-cache"
        )
        megabytes = sum(map(len, contents)) / len(contents) / 1e6
        title = f"`diagnose`, {LARGE_PHOTO_COUNT} photos of 12 megapixels, {megabytes:.1f} MB each"
        print_row(title, usage, measure_peer_seconds(directory))


def time_conversion(scratch: Path) -> None:
    content = (get_data_directory() / "instruments" / "asd" / "soil.asd").read_bytes()
    (directory := scratch / "scans").mkdir()
    for count in SCAN_FILE_COUNTS:
        for index in range(count):
            (directory / f"{index}.asd").write_bytes(content)
        usage = measure_leafdx("convert", directory, "-o", scratch / f"{count}.csv")
        print_row(f"`convert`, {count} ASD files", usage)


def main() -> None:
    peers.embed_photos([Path(sample.name) for sample in load_crop_photos("apple", "train")[:8]])  # warm-up
    print("| Work | Seconds | MB | The peer's seconds | Speed over the peer |\n|---|--:|--:|--:|--:|")
    print_row("`--help`", measure_leafdx_median("--help"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        time_single_view(scratch)
        time_tasks(scratch, "field", list(FIELD_TASKS))
        time_tasks(scratch, "lab", list(LAB_TASKS))
        if "--tasks-only" in sys.argv:
            return
        time_starter(scratch)
        time_training(scratch, scratch / "model.leafdx")
        time_diagnosis(scratch, scratch / "model.leafdx")
        time_large_photos(scratch, scratch / "model.leafdx")
        time_conversion(scratch)


if __name__ == "__main__":
    main()
