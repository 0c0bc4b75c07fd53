"""`transfer`, on simulated instruments that differ in grid, gain, offset and wavelength scale."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leafdx
from leafdx.api.model import Model
from leafdx.data.samples import Sample, Spectrum
from leafdx.graphs.execution import create_session
from leafdx.inputs.discovery import iter_samples
from leafdx.serialization.onnx_export import STATUSES, export_model_graph
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples
from leafdx.tables.writers import write_rows
from leafdx.training.trainer import Trainer

CONDITIONS = ["healthy", "deep green", "brown spot"]
GRIDS = {"lab": NM, "twin": NM, "field": np.arange(900.0, 1701, 4), "pocket": np.arange(1100.0, 1660, 9)}
DISTORTIONS = {"lab": (0, 1, 0), "twin": (3, 0.92, 0.02), "field": (-4, 1.1, -0.03), "pocket": (2, 0.6, 0.05)}
RELEASED_FILES = Path(__file__).parents[1] / "files" / "version-1"


def generate_leaves(plant_count, seed):
    """The trait is the depth of the water band."""
    leaves = simulated_samples(plant_count, 1, seed=seed, conditions=CONDITIONS)
    depths = [np.log(each.source.values[30] / each.source.values[87]) for each in leaves]
    return [replace(each, targets={"water": depth}) for each, depth in zip(leaves, depths, strict=True)]


def rescan(leaves, instrument, *, is_named=True):
    (shift, gain, offset), grid = DISTORTIONS[instrument], GRIDS[instrument]
    rng, scans = np.random.default_rng(list(GRIDS).index(instrument)), []
    for leaf in leaves:
        values = gain * np.interp(grid + shift, NM, leaf.source.values) + offset * np.cos(grid / 130)
        scan = Spectrum(grid, values + rng.normal(0, 4e-4, len(grid)), "reflectance", instrument * is_named)
        scans.append(replace(leaf, source=scan, columns={"sample": leaf.group}))
    return scans


def create_pairs(*instruments):
    return [scan for instrument in instruments for scan in rescan(PAIRED, instrument)]


def write_table(path, scans, columns=("sample", "instrument")):
    path.parent.mkdir(exist_ok=True)
    cells = [{**each.columns, "instrument": each.source.instrument} for each in scans]
    rows = [[*map(row.get, columns), *each.source.values] for row, each in zip(cells, scans, strict=True)]
    write_rows([*columns, *map(str, scans[0].source.wavelengths)], rows, path)
    return path


def predict_water(model, scans, suffix=""):
    return np.array([result.outputs[f"predicted_water{suffix}"] for result in model.diagnose(scans)], float)


def compute_rmse(model, scans):
    return np.sqrt(np.square(predict_water(model, scans) - [each.targets["water"] for each in scans]).mean())


PAIRED, UNSEEN = generate_leaves(4, 1), generate_leaves(10, 2)


@pytest.fixture(scope="module")
def original():
    """Its training scans name no instrument."""
    trainer = Trainer("spectra", settings={"kernels": 1})
    return Model.from_trained(trainer.fit(rescan(generate_leaves(22, 0), "lab", is_named=False)))


@pytest.fixture(scope="module")
def model(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("transfer") / "model.leafdx"
    leafdx.transfer(original, create_pairs(*GRIDS), output=path)
    return leafdx.load(path)


@pytest.mark.parametrize("instrument", ["twin", "field", "pocket"])
def test_transferred_scans_get_the_reported_error(original, model, instrument):
    scans, spread = rescan(UNSEEN, instrument), np.std([each.targets["water"] for each in UNSEEN])
    results = model.diagnose(scans)
    assert np.mean([r.diagnosis == s.label for r, s in zip(results, scans, strict=True)]) > 0.75
    assert all(f"Transferred from {instrument}." in result.note for result in results)
    (figures,) = (each for each in model.info()["transfers"] if each["instrument"] == instrument)
    assert compute_rmse(model, scans) < 0.05 * spread
    assert 0.4 < figures["traits"]["water"]["rmse"] / compute_rmse(model, scans) < 2.5
    assert (figures["pairs"], figures["agreement"]) == (12, 1)
    half_widths = predict_water(model, scans, "_high") - predict_water(model, scans)
    assert half_widths == pytest.approx(figures["traits"]["water"]["interval_half_width"], abs=2e-4)
    assert half_widths.mean() > original.pipeline.trait_head.task.half_widths[0]


def test_own_instrument_keeps_its_answers(original, model):
    scans = rescan(UNSEEN, "lab", is_named=False)
    assert model.diagnose(scans) == original.diagnose(scans)
    assert model.info()["instruments"] == ["lab"]


def test_scans_are_unknown_and_less_accurate_without_transfer(original, model):
    scans = rescan(UNSEEN, "field")
    assert compute_rmse(original, scans) > compute_rmse(model, scans)
    assert {result.status for result in original.diagnose(scans)} == {"unknown"}


@pytest.mark.parametrize("instrument", GRIDS)
def test_grid_or_shape_identifies_the_instrument(model, instrument):
    unnamed = rescan(UNSEEN, instrument, is_named=False)
    assert model.diagnose(unnamed) == model.diagnose(rescan(UNSEEN, instrument))
    assert model.diagnose(unnamed[3:4])[0] == model.diagnose(unnamed)[3]


def test_ambiguous_scan_asks_for_its_instrument(model):
    first, second = (rescan(UNSEEN[:1], name, is_named=False)[0].source for name in ("lab", "twin"))
    midpoint = [Sample("midpoint", replace(first, values=(first.values + second.values) / 2))]
    (result,) = model.diagnose(midpoint)
    assert result.status == "error" and "lab, twin, field, pocket. Name it with --instrument" in result.note
    assert "Transferred from twin." in leafdx.diagnose(midpoint, model, instrument="Twin")[0].note
    with pytest.raises(leafdx.LeafdxError, match="does not know the instrument 'other'"):
        leafdx.diagnose(midpoint, model, instrument="other")
    status = create_session(export_model_graph(model)).run(
        ["status"], {"bands": np.float32([midpoint[0].source.values])}
    )
    assert STATUSES[status[0][0]] == "unknown"


def test_transfer_does_not_disguise_other_materials(model):
    leaf = rescan(UNSEEN[:1], "field")[0].source
    plastic = leaf.values - 0.06 * np.exp(-(((leaf.wavelengths - 1210) / 15) ** 2))
    noisy = leaf.values + np.random.default_rng(0).normal(0, 0.02, len(plastic))
    scans = [Sample("", replace(leaf, values=values)) for values in (plastic, noisy, np.ones(len(plastic)))]
    assert [result.status for result in model.diagnose(scans)] == ["unknown"] * 3


@pytest.mark.parametrize("instrument", [None, "pocket"])
def test_export_matches_diagnose(model, instrument, tmp_path):
    leafdx.export(model, tmp_path / "model.onnx", instrument=instrument)
    session = create_session((tmp_path / "model.onnx").read_bytes())
    wavelengths = json.loads(session.get_modelmeta().custom_metadata_map["wavelengths"])
    scans = rescan(UNSEEN, instrument) if instrument else rescan(UNSEEN, "twin") + rescan(UNSEEN, "lab")
    bands = np.float32([np.interp(wavelengths, s.source.wavelengths, s.source.values) for s in scans])
    highs, scores = session.run(["traits_high", "unknown_score"], {"bands": bands})
    np.testing.assert_allclose(highs[:, 0], predict_water(model, scans, "_high"), atol=2e-4)
    np.testing.assert_allclose(scores, [result.unknown_score for result in model.diagnose(scans)], atol=5e-3)


def test_third_instrument_is_paired_with_the_second(original):
    model = leafdx.transfer(
        leafdx.transfer(original, create_pairs("lab", "twin")), create_pairs("field", "twin")
    )
    assert [each["instrument"] for each in model.info()["transfers"]] == ["twin", "field"]
    assert compute_rmse(model, rescan(UNSEEN, "field")) < 0.02


def test_teach_accepts_transferred_scans_and_updates_errors(model):
    scans = rescan(generate_leaves(3, 5), "twin", is_named=False)
    taught = leafdx.teach(model, scans, instrument="twin")
    assert len(taught.training_set) == 75
    assert taught.info()["transfers"][0]["traits"] != model.info()["transfers"][0]["traits"]
    for instrument in ("lab", "twin"):
        assert compute_rmse(taught, rescan(UNSEEN, instrument, is_named=False)) < 0.02


def test_unstated_absorbance_is_converted(original):
    def convert(scans):
        return [replace(s, source=Spectrum(NM, -np.log10(s.source.values), instrument="twin")) for s in scans]

    model = leafdx.transfer(original, create_pairs("lab") + convert(create_pairs("twin")))
    scans = convert(rescan(UNSEEN, "twin"))
    assert compute_rmse(model, scans) < 0.02
    bands = np.float32([each.source.values for each in scans])
    (values,) = create_session(export_model_graph(model)).run(["traits"], {"bands": bands})
    np.testing.assert_allclose(values[:, 0], predict_water(model, scans), atol=2e-4)


@pytest.mark.parametrize("layout", ["tables", "unnamed tables", "directories"])
def test_file_layouts_give_the_same_model(original, layout, tmp_path):
    for name in ("lab", "field"):
        scans = create_pairs(name)
        if layout == "directories":
            for scan in scans:
                write_table(tmp_path / name / f"{scan.group}.csv", [scan], ())
        else:
            write_table(tmp_path / f"{name}.csv", scans, ("sample", "instrument")[: 1 + (layout == "tables")])
    expected, scans = leafdx.transfer(original, create_pairs("lab", "field")), rescan(UNSEEN, "field")
    assert leafdx.transfer(original, tmp_path).diagnose(scans) == expected.diagnose(scans)


@pytest.mark.parametrize("repeat_count", [1, 17])
def test_one_table_holds_two_grids(original, repeat_count, tmp_path):
    """Each row has cells in its own instrument's columns. With repeats, the second begins after row 200."""
    scans, wavelengths = (
        create_pairs("lab") * repeat_count + create_pairs("field"),
        np.union1d(NM, GRIDS["field"]),
    )
    cells = [dict(zip(each.source.wavelengths, each.source.values, strict=True)) for each in scans]
    rows = [
        [s.group, s.source.instrument, *map(row.get, wavelengths)]
        for s, row in zip(scans, cells, strict=True)
    ]
    write_rows(["Sample ID", "Spectrometer", *map(str, wavelengths)], rows, tmp_path / "pairs.csv")
    expected, scans = leafdx.transfer(original, create_pairs("lab", "field")), rescan(UNSEEN, "field")
    assert leafdx.transfer(original, tmp_path / "pairs.csv").diagnose(scans) == expected.diagnose(scans)


def test_shuffled_pairs_give_a_warning(original, caplog):
    scans = create_pairs("twin")
    shuffled = [
        replace(each, columns=other.columns)
        for each, other in zip(scans, np.random.default_rng(0).permutation(scans), strict=True)
    ]
    leafdx.transfer(original, create_pairs("lab") + shuffled)
    assert "The transfer from twin is poor for water" in caplog.text


def test_commands_transfer_and_select_an_instrument(original, cli, tmp_path):
    path, pairs = tmp_path / "model.leafdx", write_table(tmp_path / "pairs.csv", create_pairs("lab", "twin"))
    original.save(path)
    assert "twin (12 pairs)" in cli("transfer", path, pairs, "-o", path).stdout
    assert "water: RMSE" in cli("info", path, "-o", tmp_path / "model.html").stdout
    assert "twin (12 pairs)" in (tmp_path / "model.html").read_text("utf-8")
    table = write_table(tmp_path / "scans.csv", rescan(UNSEEN[:2], "lab"), ["sample"])
    assert (
        cli("diagnose", table, "-m", path, "--instrument", "twin").stdout.count("Transferred from twin") == 2
    )


def test_name_that_two_units_share_identifies_neither(original, tmp_path):
    def rename(scans):
        return [replace(each, source=replace(each.source, instrument="MicroNIR")) for each in scans]

    paths = [write_table(tmp_path / f"{name}.csv", rename(create_pairs(name))) for name in ("lab", "twin")]
    extractor = original.pipeline.extractor.replace_transfers([], ["MicroNIR"])
    model = leafdx.transfer(
        replace(original, pipeline=replace(original.pipeline, extractor=extractor)), paths
    )
    assert model.diagnose(rename(rescan(UNSEEN, "twin"))) == model.diagnose(rescan(UNSEEN, "twin"))


def test_mismatched_pair_is_left_out(original, caplog):
    pairs = create_pairs("lab", "twin")
    pairs[-1] = replace(pairs[-1], name="wrong leaf", source=pairs[12].source)
    assert leafdx.transfer(original, pairs).info()["transfers"][0]["pairs"] == 11
    assert "wrong leaf was left out. It disagrees with its pair" in caplog.text


@pytest.mark.parametrize("method", ["auto", "cnn"])
def test_released_model_is_transferred(method):
    released = leafdx.load(RELEASED_FILES / f"spectra-{method}.leafdx")
    own = list(iter_samples(RELEASED_FILES / "training" / "scans.csv"))
    own = [replace(each, columns={"sample": str(index)}) for index, each in enumerate(own)]
    other = [
        replace(s, source=replace(s.source, values=0.9 * s.source.values + 0.1, instrument="b")) for s in own
    ]
    named = [replace(each, source=replace(each.source, instrument="a")) for each in own]
    model = leafdx.transfer(released, named[::2] + other[::2], reference="a")
    expected = [result.best_match for result in released.diagnose(own)]
    assert np.mean(np.array([result.best_match for result in model.diagnose(other)]) == expected) > 0.9


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (create_pairs("lab"), "from 1 instrument"),
        (create_pairs("lab")[:2] + create_pairs("twin"), "shares 2 usable samples"),
        (create_pairs("pocket", "field"), "unclear which of pocket, field"),
        ([replace(s, name="t.csv#1", columns={}) for s in create_pairs("lab", "twin")], "column 'sample'"),
        (create_pairs("lab", "twin") * 209, "over 5,000 scans"),
        (
            create_pairs("lab")
            + [replace(s, source=replace(s.source, wavelengths=NM + 700)) for s in create_pairs("twin")],
            "at least 25% of the model's bands",
        ),
    ],
)
def test_unusable_pairs_are_refused(original, pairs, message):
    with pytest.raises(leafdx.LeafdxError, match=message):
        leafdx.transfer(original, pairs)


def test_reference_cannot_contradict_a_known_name(original):
    model = leafdx.transfer(original, create_pairs("lab", "twin"))
    with pytest.raises(leafdx.LeafdxError, match="--reference is 'field', but the model knows lab"):
        leafdx.transfer(model, create_pairs("lab", "field"), reference="field")


def test_photo_model_is_refused():
    with pytest.raises(leafdx.LeafdxError, match="The model is for photos"):
        leafdx.transfer(RELEASED_FILES / "photos-svm.leafdx", create_pairs("lab", "twin"))
