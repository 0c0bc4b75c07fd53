"""The commands that create, use or describe a model: ``demo train teach diagnose export info``."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import leafdx
from leafdx.cli import options
from leafdx.cli.console import exit_if_inputs_failed, print_lines, print_message, print_table, quote_path
from leafdx.cli.measure_command import print_measurements
from leafdx.cli.options import DATASET_OPTIONS, add_shared_options, create_model_option, create_output_option
from leafdx.cli.survey_commands import print_summary
from leafdx.cli.transfer_command import print_transfers
from leafdx.data.mask_summary import describe_mask_summary
from leafdx.methods.registry import METHODS, REGRESSORS

MAX_ADVICE_LINES = 10
METHOD_HELP = " ".join(
    f"For {kind}: {', '.join(names | REGRESSORS[kind])}." for kind, names in METHODS.items()
)
ModelArgument = Annotated[Path | None, Argument(metavar="[MODEL]", help="Default: the starter model.")]


def demo(
    output: Annotated[Path, create_output_option("DIR", "The output directory.")] = Path("leafdx-demo"),
) -> None:
    """Try leafdx on drawn leaves and simulated scans. It needs no data."""
    from leafdx.cli.result_table import ResultTable

    outcome = leafdx.demo(output)
    for heading, results in (
        ("Drawn leaves that the model had not seen (drawings, not photos):", outcome.photos),
        ("Simulated MicroNIR scans that the model had not seen, one result per plant:", outcome.spectra),
    ):
        print_lines(f"\n{heading}\n")
        with ResultTable() as table:
            for result in results:
                table.add(result)
    print_lines(f"\nA drawn sheet, measured. Its picture is in {quote_path(output / 'measured')}:\n")
    print_measurements(outcome.sheet)
    print_lines("\nA fictitious trial of the drawn leaves, with 95% intervals of incidence:\n")
    print_summary(outcome.trial)
    print_lines(
        "\nDrawings and simulations are easy, and say nothing of accuracy on real leaves."
        "\nFor your own photos or scans, make one directory per class, with five or more in each. Then:\n"
        "\n  leafdx train my-examples -o my.leafdx"
        "\n  leafdx diagnose new-photos -m my.leafdx -o results.csv\n"
        "\nOr do the same in a browser: leafdx serve"
        f"\nOpen the demo's reports: {quote_path(outcome.report)} and {quote_path(outcome.trial_report)}"
    )


@add_shared_options("quantity", "instrument", "cache")
def diagnose(
    inputs: options.Inputs,
    model: Annotated[Path | None, create_model_option("A model file. Default: the starter model.")] = None,
    output: Annotated[
        Path | None,
        create_output_option("FILE", "A .csv, .jsonl, .xlsx, .html or .geojson file. A stopped run resumes."),
    ] = None,
    explain: Annotated[
        Path | None, Option(metavar="DIR", help="Save an image of each result's evidence.")
    ] = None,
    per_plant: Annotated[
        bool, Option("--per-plant", help="One result for each directory, or each plant of a table.")
    ] = False,
    per_leaf: Annotated[
        bool, Option("--per-leaf", help="One result for each leaf of a sheet or a field photo, with its box.")
    ] = False,
    crop: Annotated[str | None, Option(metavar="NAME", help="The crop, if the model has several.")] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Break the HTML report down by a table's column. Repeatable."),
    ] = None,
    location: Annotated[
        bool, Option("--location", help="Add each photo's latitude, longitude and time from EXIF.")
    ] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    **keywords: Any,
) -> None:
    """Name the disease in photos or spectra."""
    from leafdx.cli.result_table import ResultTable

    keywords |= {"explain": explain, "per_plant": per_plant, "crop": crop, "by": by, "scheduler": scheduler}
    with ResultTable() as table:
        counts = leafdx.diagnose(
            inputs, model, output=output, per_leaf=per_leaf, location=location, each=table.add, **keywords
        ).counts
    listing = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    listing += ", before pooling by plant" * per_plant
    if output:
        print_message(
            f"Wrote {output}: {listing}." + " The note of each error says what to do." * bool(counts["error"])
        )
    elif counts.total() > 1:
        print_message(f"{listing}.")
    if explain and counts.total() > counts["error"]:
        print_message(f"The images are in {explain}.")
    exit_if_inputs_failed(counts["error"], counts.total() - counts["error"])


@add_shared_options("instrument")
def export(
    output: Annotated[
        Path | None, create_output_option("FILE", "A .onnx file, or a .leafdx file without examples.")
    ] = None,
    model: ModelArgument = None,
    app: Annotated[
        Path | None, Option("--app", metavar="DIR", help="Write a phone app that works without a network.")
    ] = None,
    **keywords: Any,
) -> None:
    """Write a model as a phone app, for other programs (ONNX), or for other people (without its examples)."""
    exported = leafdx.export(model, output, app=app, **keywords)
    if output is None:
        print_message(
            f"Wrote {app}. Phones need it at an https:// address; docs/phone.md shows how to host it."
        )
        print_message(f"To try it here: python -m http.server --bind 127.0.0.1 --directory {quote_path(app)}")
    elif output.suffix.lower() == ".leafdx":
        print_message(f"Wrote {output}. {exported.describe_contents()} It cannot be taught.")
    else:
        print_message(f"Wrote {output}. It needs only ONNX Runtime; docs/export.md has an example.")


def info(
    model: ModelArgument = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    output: Annotated[
        Path | None, create_output_option("FILE", "Also write an .html report with charts.")
    ] = None,
) -> None:
    """Show a model's classes and cross-validated accuracy."""
    metadata = leafdx.info(model, output=output)
    if as_json:
        print_lines(json.dumps(metadata, ensure_ascii=False, indent=2))
    else:
        print_model_info(metadata)
    if output:
        print_message(f"Wrote {output}.")


def print_model_info(metadata: dict[str, Any]) -> None:
    """Print the return value of `Model.info`."""
    from leafdx.training.summary import build_trait_table

    for text in filter(None, map(metadata.get, ("title", "description"))):
        print_lines(text)
    if "masks" in metadata:
        print_lines(describe_mask_summary(metadata["masks"]))
    if metadata["kind"] == "masks":
        print_lines(metadata["contents"])
        return
    print_lines("Method {method} for {kind}, from {examples} examples.".format_map(metadata))
    if "backbone" in metadata:
        print_lines(f"Backbone: {metadata['backbone']}.")
    if bands := metadata.get("wavelengths"):
        print_lines(
            f"{len(bands)} bands from {bands[0]:g} to {bands[-1]:g} nm; quantity: {metadata['quantity']}."
        )
    if metadata["traits"]:
        print_lines()
        print_table(*build_trait_table(metadata["traits"]))
    print_lines()
    if metadata["classes"]:
        _print_class_info(metadata)
    print_transfers(metadata)
    advice = metadata["advice"][:MAX_ADVICE_LINES]
    if omitted_count := len(metadata["advice"]) - len(advice):
        advice.append(f"... and {omitted_count} more. `leafdx info MODEL --json` lists them all.")
    print_lines(*advice, metadata["contents"], *filter(None, [metadata.get("credits")]))


def _print_class_info(metadata: dict[str, Any]) -> None:
    from leafdx.training.summary import format_accuracy

    print_table(["class", "examples"], [[name, str(count)] for name, count in metadata["classes"].items()])
    if metadata["healthy_classes"]:
        print_lines(f"\nHealthy: {', '.join(metadata['healthy_classes'])}.")
    else:
        print_lines("\nNo class is known to be healthy. If one is, train with --healthy-class NAME.")
    if (accuracy := metadata["accuracy"]) is not None:
        print_lines(format_accuracy(accuracy, metadata["balanced_accuracy"], metadata["accuracy_interval"]))
    for true_label, predicted_label, count in metadata["confusions"]:
        print_lines(f"Confused: {count} of {true_label} predicted as {predicted_label}.")


@add_shared_options("target", "seed", "healthy_class", "cache", *DATASET_OPTIONS)
def train(
    data: options.Data,
    output: Annotated[Path, create_output_option("MODEL", "The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help=METHOD_HELP)] = "auto",
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Lesion masks, named as their photos. DATA needs no classes.")
    ] = None,
    unlabelled: Annotated[Path | None, Option(metavar="DATA", help="Unlabelled inputs of the crop.")] = None,
    optimizer: Annotated[
        str | None, Option(metavar="NAME", help="The optimizer of the lstm weights. Default: si-bmo.")
    ] = None,
    settings: options.Settings = None,
    no_thumbnails: Annotated[
        bool, Option("--no-thumbnails", help="Store no thumbnails of the photos in the model.")
    ] = False,
    **keywords: Any,
) -> None:
    """Train a model on labelled photos or spectra."""
    from leafdx.api.mask_model import MaskModel
    from leafdx.api.training import run_training

    keywords["settings"] = options.parse_settings(settings) | ({"optimizer": optimizer} if optimizer else {})
    outcome = run_training(
        data,
        method,
        output=output,
        masks=masks,
        unlabelled=unlabelled,
        thumbnails=not no_thumbnails,
        **keywords,
    )
    print_model_info(outcome.model.info())
    quoted_output = quote_path(output)
    next_command = "measure YOUR_PHOTOS"
    if not isinstance(outcome.model, MaskModel):
        print_message(f"To share it without its examples: leafdx export {quoted_output} -o shared.leafdx")
        next_command = f"diagnose YOUR_{outcome.model.kind.upper()}"
    print_message(f"Saved {output}. Next: leafdx {next_command} -m {quoted_output}")
    exit_if_inputs_failed(outcome.excluded_count)


@add_shared_options("target", "healthy_class", "instrument", "cache", *DATASET_OPTIONS)
def teach(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model file to add to.")],
    data: options.Data,
    output: Annotated[Path | None, create_output_option("MODEL", "Default: overwrite the model.")] = None,
    **keywords: Any,
) -> None:
    """Add examples or a new class to a model, without its original files."""
    from leafdx.api.training import run_teaching

    outcome = run_teaching(model, data, output=output or model, **keywords)
    print_model_info(outcome.model.info())
    print_message(f"Saved {output or model}.")
    exit_if_inputs_failed(outcome.excluded_count)
