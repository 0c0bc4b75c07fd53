from itertools import zip_longest

import numpy as np
import openpyxl
import pytest

from leafdx.inputs.datasets import load_dataset
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.readers.axis import WavelengthAxis
from tests.inputs.file_factories import (
    REFLECTANCE,
    WAVELENGTHS,
    XLS_PATH,
    build_ods,
    build_table_rows,
    format_rows,
    read_samples,
    write_file,
)

LABELS = ["Healthy", "Oïdium", "rust"]
VALUES = np.round([REFLECTANCE, REFLECTANCE + 0.1, REFLECTANCE - 0.1], 4)


def build_rows(headings=WAVELENGTHS, values=VALUES):
    return [
        ["label", "weight", *headings],
        *([label, 7, *row] for label, row in zip(LABELS, values, strict=True)),
    ]


def write_workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def assert_expected_dataset(path):
    data = load_dataset(path)
    assert ([sample.label for sample in data.samples], data.problems) == (LABELS, [])
    assert all(sample.columns["weight"] == "7" for sample in data.samples)
    np.testing.assert_allclose(data.samples[0].source.wavelengths, WAVELENGTHS, atol=1e-3)
    np.testing.assert_allclose([sample.source.values for sample in data.samples], VALUES)


CLEAN_CSV = format_rows(build_rows())
TABLE_VARIANTS = {
    "clean": CLEAN_CSV,
    "tabs": format_rows(build_rows(), "\t"),
    "spaces": format_rows(build_rows(), "  "),
    "semicolons and decimal commas": format_rows(build_rows(), ";").replace(".", ","),
    "quoted decimal commas": format_rows(
        [[f'"{cell}"'.replace(".", ",") for cell in row] for row in build_rows()]
    ),
    "bom and crlf": "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "windows": CLEAN_CSV.encode("cp1252"),
    "unicode text": format_rows(build_rows(), "\t").encode("utf-16"),
    "titles and blanks": "Trial 4; 2024\n\n,,,\n" + CLEAN_CSV.replace("\n", "\n\n") + "Scanned by Ana\n",
    "padding": format_rows([["", *row, "", ""] for row in build_rows()], " , "),
    "joined": format_rows([*build_rows()[:2], build_rows()[0], *build_rows()[2:]]),
    "row names of R": format_rows([build_rows()[0], *([n, *row] for n, row in enumerate(build_rows()[1:]))]),
    "transposed": format_rows(zip(*build_rows(), strict=True)),
    "transposed and numbered": format_rows([["nm", 401, 402, 403], *zip(*build_rows(), strict=True)], ";"),
    "transposed, axis last": format_rows(
        [*row[1:], row[0]] for row in [["nm", *"abc"], *zip(*build_rows(), strict=True)]
    ),
    "transposed with notes": format_rows([*row, "wet"] for row in zip(*build_rows(), strict=True)),
    "a row of means": format_rows([*build_rows(), ["Mean", "", *VALUES.mean(axis=0)]]),
    "full-width digits": CLEAN_CSV.replace("9", "９").replace(".", "．"),
    "descending": format_rows(build_rows(WAVELENGTHS[::-1], VALUES[:, ::-1])),
    "sorted as text": format_rows(build_rows(np.roll(WAVELENGTHS, 8), np.roll(VALUES, 8, axis=1))),
    "wavenumbers": format_rows(build_rows(np.round(1e7 / WAVELENGTHS, 3))),
    "wavenumbers, named": format_rows(build_rows([f"{1e7 / nm:.3f} 1/cm" for nm in WAVELENGTHS])),
    "units": format_rows([build_rows()[0], ["", "", *["nm"] * len(WAVELENGTHS)], *build_rows()[1:]]),
    "a masked band": format_rows([[*build_rows()[0], 1100], *([*row, "NA"] for row in build_rows()[1:])]),
    "micrometres": format_rows(build_rows(WAVELENGTHS / 1000)),
    "percent": format_rows(build_rows(values=np.round(VALUES * 100, 2))),
    "percent signs": format_rows(build_rows(values=[[f"{value:.2%}" for value in row] for row in VALUES])),
    "exponents": format_rows(build_rows(values=[[f"+{value:.4E}" for value in row] for row in VALUES])),
    "a year beside the bands": format_rows([[*row, 2023] for row in build_rows()]),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variants_yield_identical_samples(variant, caplog):
    assert_expected_dataset(write_file("t.csv", TABLE_VARIANTS[variant]))
    assert "no band" not in caplog.text


@pytest.mark.parametrize("heading", ["{} nm", "X{}", "nm_{}", "band{}", "R({}nm)"])
def test_affixed_headings_are_parsed_as_wavelengths(heading):
    assert_expected_dataset(
        write_file("t.csv", format_rows(build_rows([heading.format(nm) for nm in WAVELENGTHS])))
    )


def test_xlsx_sheets_are_read_in_both_orientations():
    assert_expected_dataset(write_workbook([["Trial"], [], *build_rows()]))
    assert_expected_dataset(write_workbook(zip(*build_rows(), strict=True)))


def test_xls_and_ods_merged_cells_are_filled():
    assert_expected_dataset(XLS_PATH)
    rows = build_rows()
    rows[1][1] = (
        '<table:table-cell table:number-rows-spanned="3" office:value-type="float" office:value="7"/>'
    )
    rows[2][1] = rows[3][1] = "<table:covered-table-cell/>"
    assert_expected_dataset(write_file("t.ods", build_ods([["Trial"], [], *rows])))


def test_merged_label_applies_to_each_row():
    book = openpyxl.Workbook()
    for row in build_rows():
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save("t.xlsx")
    assert [sample.label for sample in read_samples("t.xlsx")] == ["Healthy", "Healthy", "rust"]


def test_oversized_sheet_is_rejected_before_loading():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("t.xlsx")
    write_file(
        "t.ods", build_ods(build_rows(), '<table:table-cell office:value-type="float" office:value="1"/>')
    )
    assert ["million cells" in sample.error for sample in read_samples(["t.xlsx", "t.ods"])] == [True, True]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["健康", "锈病", "白粉病"]),
        ("cp1251", ["здоровый", "ржавчина", "мучнистая роса"]),
    ],
)
def test_non_western_code_page_is_rejected(encoding, names):
    content = format_rows([["label", *range(350, 2501)], *([name, *[0.43512] * 2151] for name in names)])
    assert "CSV UTF-8" in read_samples(write_file("t.csv", content.encode(encoding)))[0].error
    assert [sample.label for sample in read_samples(write_file("t.csv", content))] == names


@pytest.mark.parametrize("name", ["№1", "A×B", "MAÇÃ", "病Ⅱ"])
def test_utf_8_is_detected_from_few_non_ascii_characters(name):
    assert read_samples(build_table_rows(label=[name, "healthy", "rust"]))[0].label == name


def test_multi_block_table_is_read_completely_or_rejected(monkeypatch):
    monkeypatch.setattr("leafdx.tables.readers._BLOCK_SIZE", 150)
    for encoding in ("utf-8-sig", "cp1252"):
        assert_expected_dataset(write_file("t.csv", CLEAN_CSV.encode(encoding)))
    monkeypatch.setattr("leafdx.tables.readers._BLOCK_SIZE", 400)
    assert "CSV UTF-8" in read_samples(write_file("t.csv", CLEAN_CSV.encode("utf-16")))[0].error


def test_even_steps_past_3000_are_wavenumbers():
    positions = np.linspace(4000, 400, 16)
    scan = read_samples(write_file("t.csv", format_rows(build_rows(positions))))[0].source
    np.testing.assert_allclose(scan.wavelengths, 1e7 / positions)


def test_overlapping_detectors_are_blended():
    first, second = np.arange(900, 1001, 4.0), np.arange(962, 1100, 4.0)
    axis = WavelengthAxis(np.r_[first, second])
    np.testing.assert_allclose(axis.sort_values(np.r_[first, second]), np.sort(np.r_[first, second]))
    joined = axis.sort_values(np.r_[np.zeros_like(first), np.ones_like(second)])
    assert (joined[0], joined[-1]) == (0, 1)
    assert 0 <= np.diff(joined).min() <= np.diff(joined).max() < 0.1


def test_counts_accept_thousands_separators():
    rows = [["id", *(f"{nm:,.0f}" for nm in range(980, 1060, 10))], ["a", 987, *["1,234"] * 7]]
    scan = read_samples(write_file("t.tsv", format_rows(rows, "\t")))[0].source
    assert (list(scan.wavelengths[1:4]), list(scan.values[:2])) == ([990, 1000, 1010], [987, 1234])


def test_stated_quantity_overrides_option():
    def read_quantity(content, **options):
        return read_samples(write_file("t.csv", content), **options)[0].source.quantity

    assert read_quantity(CLEAN_CSV) == "not stated"
    assert read_quantity(CLEAN_CSV, quantity="absorbance") == "absorbance"
    assert read_quantity("Absorbance\n" + CLEAN_CSV, quantity="reflectance") == "absorbance"
    assert (
        read_quantity(
            format_rows(
                [["Wavelength", "Reflectance (%)"], *zip(WAVELENGTHS, REFLECTANCE * 100, strict=True)]
            )
        )
        == "reflectance"
    )
    assert (
        read_samples(write_file("t.csv", TABLE_VARIANTS["percent"]), quantity="absorbance")[
            0
        ].source.values.min()
        > 1
    )


@pytest.mark.parametrize("cell", ["", "NaN", "#DIV/0!", "inf", "true"])
def test_row_with_missing_value_is_excluded(cell):
    rows = build_rows()
    rows[2][4] = cell
    data = load_dataset(write_file("t.csv", format_rows(rows)))
    assert [sample.label for sample in data.samples] == ["Healthy", "rust"]
    assert [(problem.input, "925 nm" in problem.reason) for problem in data.problems] == [("t.csv#2", True)]


@pytest.mark.parametrize("variant", ["clean", "transposed", "row names of R"])
@pytest.mark.parametrize(
    ("correct", "typed"),
    [("950.0", "95O.0"), ("900.0", "9OO.0"), ("900.0", "9000"), ("900.0", ""), ("1087.5", "l087.5")],
)
def test_mistyped_wavelength_is_reported(variant, correct, typed, caplog):
    assert (
        len(
            read_samples(write_file("t.csv", TABLE_VARIANTS[variant].replace(correct, typed)))[
                0
            ].source.values
        )
        == len(WAVELENGTHS) - 1
    )
    assert f"no band: {typed!r}." in caplog.text


@pytest.mark.parametrize("heading", ["Wavelength", "Longitud de onda (nm)", "x"])
@pytest.mark.parametrize(
    "second_axis", [WAVELENGTHS, WAVELENGTHS + 1, WAVELENGTHS[::2], 880 + 10.0 * np.arange(24)], ids=range(4)
)
def test_wavelength_column_applies_per_spectrum(heading, second_axis):
    second_values = np.round(0.5 + 0.1 * np.cos(second_axis / 50), 4)
    rows = zip_longest(WAVELENGTHS, REFLECTANCE, second_axis, second_values, fillvalue="")
    first, second = read_samples(write_file("t.csv", format_rows([[heading, "a", heading, "b"], *rows])))
    np.testing.assert_allclose([first.source.wavelengths, first.source.values], [WAVELENGTHS, REFLECTANCE])
    np.testing.assert_allclose(
        [second.source.wavelengths, second.source.values], [second_axis, second_values]
    )


@pytest.mark.parametrize("corner", ["", "Sample/Wavelength"])
def test_sample_numbers_are_not_wavelengths(corner):
    rows = [[corner, *WAVELENGTHS], *([1001 + n, *REFLECTANCE] for n in range(10))]
    for table in [rows] + [list(zip(*rows, strict=True))] * (not corner):
        assert [
            list(sample.source.wavelengths)
            for sample in read_samples(write_file("t.csv", format_rows(table)))
        ] == [list(WAVELENGTHS)] * 10


def test_extra_cell_is_an_error():
    assert (
        "Row 3 has 1 more"
        in read_samples(write_file("t.csv", CLEAN_CSV.replace("Oïdium,7", "Oïdium,7,5")))[1].error
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_rows(build_rows([f"band{n}" for n in range(1, 17)])), "not a band number"),
        (format_rows(VALUES), "No wavelengths"),
        (CLEAN_CSV.replace("Oïdium", '"Oïdium'), "quote is left open"),
        (format_rows(build_rows()[:1]), "no spectra"),
        (CLEAN_CSV.replace("label", "state"), "state, weight.*--label-column"),
    ],
    ids=range(5),
)
def test_unusable_tables_raise_specific_errors(content, message):
    with pytest.raises(LeafdxError, match=message):
        load_dataset(write_file("t.csv", content))


@pytest.mark.parametrize("name", ["label", "Class", "DISEASE", "Diagnosis "])
def test_label_column_synonyms_are_recognised(name):
    data = load_dataset(build_table_rows(**{name: ["Healthy", "healthy ", "NA", "rust"]}))
    assert [(s.label, s.columns) for s in data.samples] == [("Healthy", {}), ("Healthy", {}), ("rust", {})]
    assert "no label" in data.problems[0].reason
    assert (
        load_dataset(build_table_rows(label="xy", state="ab"), label_column="State").samples[1].label == "b"
    )


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        ({"leaf": "12121212", "plant": "ppqqrrss"}, "ppqqrrss"),
        ({"plant": "12345678", "group": "gghhiijj"}, "gghhiijj"),
        ({"sample": "12345678", "leaf": "kkllmmnn"}, "kkllmmnn"),
        ({"group": "12345678", "Plant": "pPqqrrss"}, "ppqqrrss"),
        ({"group": "aaaabbbb", "plant": "ppqqrrss"}, "ppqqrrss"),
        ({"group": "xxxxyyyy"}, [None] * 8),
    ],
)
def test_coarsest_grouping_is_selected(columns, groups, caplog):
    assert [
        sample.group for sample in load_dataset(build_table_rows(label="aaaabbbb", **columns)).samples
    ] == list(groups)
    assert ("no grouping" in caplog.text) == (len(set(columns.get("group", ""))) == 2)


def test_group_by_selects_and_validates_column():
    path = build_table_rows(label="aabb", site="nsns", day="1122")
    assert [sample.group for sample in load_dataset(path, group_by="Site").samples] == list("nsns")
    with pytest.raises(LeafdxError, match="site, day"):
        load_dataset(path, group_by="farm")
    with pytest.raises(LeafdxError, match="one value for each class"):
        load_dataset(path, group_by="day")


def test_average_option_averages_by_plant_and_leaf():
    path = build_table_rows(label="aaaaaa", plant="pppqqq", leaf="112112", face="udu" * 2)
    assert len(load_dataset(path).samples) == 6
    leaves = load_dataset(path, average=True).samples
    np.testing.assert_allclose(
        [leaf.source.values[0] - REFLECTANCE[0] for leaf in leaves], [0.005, 0.02, 0.035, 0.05]
    )
    assert leaves[0].columns == {"plant": "p", "leaf": "1"}
    with pytest.raises(LeafdxError, match="'leaf' or 'sample'"):
        load_dataset(build_table_rows(label="aabb", group="ghgh", plant="pqrs"), average=True)


def test_plant_numbers_are_scoped_by_plot():
    assert [sample.group for sample in read_samples(build_table_rows(plot="AAB", plant="111"))] == [
        "A/1",
        "A/1",
        "B/1",
    ]
