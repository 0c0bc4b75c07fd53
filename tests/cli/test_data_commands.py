"""`leafdx evaluate` and `leafdx check`."""

import shutil

import pytest

import leafdx
from leafdx.spectra.simulated import simulated_samples
from tests.inputs.file_factories import format_rows, write_file


@pytest.mark.parametrize("command", ["evaluate", "check"])
def test_report_paths_are_relative_to_the_data(command, cli, small_photo_directory, tmp_path):
    data = shutil.copytree(small_photo_directory, tmp_path / "private" / "leaves")
    (data / "rust" / "broken.jpg").touch()
    cli(command, data, "-o", tmp_path / "report.html", status=1)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "rust/broken.jpg" in page
    assert "private" not in page


def test_evaluate_reads_the_models_kind_from_a_mixed_table(photo_model_path, drawn_unseen, tmp_path):
    spectrum = simulated_samples(1, 1)[0].source
    rows = [[path, path.parent.name, *spectrum.values] for path in sorted(drawn_unseen.glob("*/*"))]
    table = write_file(tmp_path / "t.csv", format_rows([["path", "label", *spectrum.wavelengths], *rows]))
    evaluation = leafdx.evaluate(table, model=photo_model_path)
    assert (evaluation.kind, evaluation.results[0].accuracy) == ("photos", 1)
