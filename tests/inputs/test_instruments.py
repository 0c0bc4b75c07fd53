import numpy as np
import pytest

from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.discovery import read_samples_from_bytes
from leafdx.spectra.readers.text_formats import parse_numeric_columns, split_settings_and_data
from tests.inputs import file_factories
from tests.inputs.file_factories import INSTRUMENT_FILES, REFLECTANCE, WAVELENGTHS, read_samples, write_file

INNO = "innospectra/1_TF_COR_111_FOL-1_AB_herbario_20231110_141715"
WHITE = "innospectra/WhiteReferenceSpectralon_FolHerbario_20251105_154850"
R, A, N = "reflectance", "absorbance", "not stated"
# spectra, bands, quantity, first wavelength, first value
EXPECTED_BY_FILE = {
    "micronir/JDSU_Phar_Rotate_S06_1_20171009_1540.spc": (1, 125, A, 908.1, 0.123968),
    "micronir/VIAVI.dx": (99, 125, A, 908.1, 0.105408),
    "micronir/micronir_forensic_T_avg.xlsx": (71, 125, A, 908.1, 0.418433),
    "micronir/Micronir1700rep1.CSV": (60, 125, N, 908.1, 0.19322),
    f"{INNO}_r.csv": (1, 228, R, 901.81429527209, 0.567866306240264),
    f"{INNO}.csv": (1, 228, A, 901.81429527209, 0.245754),
    f"{WHITE}.csv": (1, 228, A, 901.7011, -0.011001),
    f"{WHITE}_a.csv": (1, 228, A, 901.7011, -0.011001),
    "nirscan-nano/asa_01.csv": (1, 228, A, 901.484831, 0.223998),
    "nirscan-nano/CeleryO1_323016_20180827_013758.csv": (1, 228, A, 900.397851, 0.238305),
    "asd/1_TF_COR_111_00000.asd": (1, 2151, R, 350, 0.050641),
    "asd/soil.asd": (1, 2151, R, 350, 0.142602),
    "asd/3L9257.000": (1, 2151, R, 350, 0.026823),
    "asd/v6sample00000.asd": (1, 2151, R, 350, 0.675672),
    "asd/v8sample00001.asd": (1, 2151, R, 350, 0.813955),
    "sed/serbinsh_cvars_grape_leaf.sed": (1, 2151, R, 350, 0.18909),
    "sed/1566060_09506_working.sed": (1, 2151, R, 350, 0.233105),
    "sed/1566060_15025_not_working.sed": (1, 2151, R, 350, 1.922703 / 5.282287),
    "sig/ACPL_D2_P1_T_1_000.sig": (1, 1023, R, 340.5, 0.0788),
    "sig/ACPL_D2_P1_T_1_WR_000.sig": (1, 1023, R, 340.5, 0.975),
    "sig/BNL13001_000_moc.sig": (1, 982, R, 338.2, 0.0855),
    "jcamp/PE1800.DX": (1, 3301, N, 2500, 1.016),
    "jcamp/BRUKER1.JCM": (1, 3735, N, 1e7 / 4000.655017, 0.910645),
    "jcamp/SPECFILE.DX": (1, 1801, N, 2500, 0.82831),
    "jcamp/Example1.dx": (1, 1050, N, 400, 0.704529),
    "spc/nir.spc": (20, 700, N, 1100, 0.0002),
    "spc/m_ordz.spc": (10, 857, A, 2499.7783, 0.150001),
    "opus/test_spectra.0": (1, 4819, R, 1333.6371, 0.5243431926),
    "opus/MMP_2107_Test1.001": (1, 1899, A, 866.5511, 0.0714),
    "opus/brukeropus_file.0": (1, 4927, A, 1000.228, 0.008769),
    "ocean-optics/OOusb4000.txt": (1, 3648, R, 178.65, 0),
    "ocean-optics/OceanView.txt": (1, 2389, R, 187.92, 0.18995),
    "scio/scan.csv": (1, 331, N, 740, 1.499853245),
}
ERROR_BY_FILE = {
    "asd/v7sample00000.asd": "no white reference",
    "spc/s_xy.spc": "not wavelength",
    f"{INNO}.dat": "binary",
}


@pytest.fixture
def instrument_directory(real_data):
    return real_data / "instruments"


@pytest.mark.parametrize("name", EXPECTED_BY_FILE)
def test_real_files_match_expected_first_values(instrument_directory, name):
    count, bands, quantity, wavelength, value = EXPECTED_BY_FILE[name]
    scans = [sample.source for sample in read_samples(instrument_directory / name)]
    assert [(len(scan.values), scan.quantity) for scan in scans] == [(bands, quantity)] * count
    assert scans[0].wavelengths[0] == pytest.approx(wavelength, abs=1e-4)
    assert scans[0].values[0] == pytest.approx(value, abs=1e-6)
    assert (np.diff(scans[0].wavelengths) > 0).all()


def test_real_files_match_expected_last_values(instrument_directory):
    scan = read_samples(instrument_directory / next(iter(EXPECTED_BY_FILE)))[0].source
    assert (scan.wavelengths[-1], scan.values[-1]) == pytest.approx((1676.2, 0.204217), abs=1e-6)
    assert read_samples(instrument_directory / "micronir/VIAVI.dx")[-1].source.values[0] == pytest.approx(
        0.163089
    )
    assert (
        read_samples(instrument_directory / "ocean-optics/OOusb4000.txt")[0].source.wavelengths[-1] == 888.37
    )
    raw = parse_numeric_columns(
        split_settings_and_data((instrument_directory / "sig/ACPL_D2_P1_T_1_000.sig").read_bytes(), "data=")[
            1
        ]
    )[0]
    assert (len(raw), len(set(raw))) == (1024, 1023)  # two detectors share one wavelength


def test_unsupported_real_files_report_cause(instrument_directory):
    assert {
        path.relative_to(instrument_directory).as_posix() for path in instrument_directory.glob("*/*")
    } == {*EXPECTED_BY_FILE, *ERROR_BY_FILE}
    for name, reason in ERROR_BY_FILE.items():
        assert reason in read_samples(instrument_directory / name)[0].error
    assert [s.source.quantity for s in read_samples(instrument_directory / "innospectra")] == [R, A]


@pytest.mark.parametrize("name", INSTRUMENT_FILES)
def test_every_format_preserves_values(name):
    for sample in (
        *read_samples(write_file(name, INSTRUMENT_FILES[name])),
        *read_samples_from_bytes(name, INSTRUMENT_FILES[name]),
    ):
        assert (sample.name, sample.error, sample.source.quantity) == (name, "", R)
        np.testing.assert_allclose(sample.source.wavelengths, WAVELENGTHS)
        np.testing.assert_allclose(sample.source.values, REFLECTANCE, atol=2e-5)


@pytest.mark.parametrize("name", sorted(set(INSTRUMENT_FILES) - {"scan.sig"}))
def test_truncated_file_is_an_error(name):
    assert "truncated" in read_samples_from_bytes(name, INSTRUMENT_FILES[name][:-60])[0].error


@pytest.mark.parametrize(
    "build_content", [file_factories.build_sed, file_factories.build_sig, file_factories.build_ocean]
)
def test_text_formats_accept_decimal_commas(build_content):
    content = build_content().replace("Ref.", "Ref").replace(".", ",").replace("\n", "\r\n")
    np.testing.assert_allclose(read_samples(write_file("scan.txt", content))[0].source.values, REFLECTANCE)


@pytest.mark.parametrize("name", ["scan.sed", "scan.sig", "scan.dx", "ocean.txt"])
def test_comment_encoding_is_ignored(name):
    content = "Comment: 葉のさび病、うどんこ病\n".encode("cp932") + INSTRUMENT_FILES[name]
    np.testing.assert_allclose(read_samples(write_file(name, content))[0].source.values, REFLECTANCE)


@pytest.mark.parametrize(
    ("name", "content", "scale"),
    [
        ("a.spc", file_factories.build_spc((REFLECTANCE * 100).astype("<f4"), y_type=128), 1),
        (
            "a.dx",
            file_factories.build_jcamp().replace("REFLECTANCE", "TRANSMITTANCE").replace("0.0001", "0.01"),
            1,
        ),
        (
            "a.dx",
            file_factories.build_jcamp().replace("REFLECTANCE", "KUBELKA-MUNK").replace("0.0001", "0.001"),
            10,
        ),
    ],
    ids=range(3),
)
def test_other_quantities_are_not_read_as_percent_reflectance(name, content, scale):
    scan = read_samples(write_file(name, content))[0].source
    assert scan.quantity == N
    np.testing.assert_allclose(scan.values, REFLECTANCE * scale, rtol=1e-6)


@pytest.mark.parametrize(
    "data",
    [
        "900 10+11+12+13\n1 13-5-5 20",
        "900A0A1A2A3TeTB0",
        "900A0JU\n1A3%j8%\n2eK5\n3B0",
        "900 1E1,1.1e+1 12 13 13 -5 -5 20",
    ],
)
def test_jcamp_compressed_forms_are_decoded(data):
    values = read_samples(write_file("a.jdx", file_factories.build_jcamp(data, 8)))[0].source.values
    np.testing.assert_allclose(values * 10_000, [10, 11, 12, 13, 13, -5, -5, 20])


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.dx", file_factories.build_jcamp("900A0JU\n1I3%j8%\n2eK5", 8), "fails its check"),
        ("a.dx", file_factories.build_jcamp("900A0s999999999999"), "more than 200,000"),
        ("a.dx", file_factories.build_jcamp().replace("NANOMETERS", "HZ"), "not wavelength"),
        ("a.asd", file_factories.build_asd(kind=2, referenced=False), "no white reference"),
        ("a.asd", file_factories.build_asd(b"ASD", kind=0), "no white reference"),
        ("a.spc", file_factories.build_spc(x_type=5), "not wavelength"),
        ("a.csv", file_factories.build_dlp("Sample Signal (unitless)"), "raw signal"),
        ("a.sed", b"", "empty"),
        ("a.csv", file_factories.build_dlp().replace(".", ","), "commas both between"),
        ("a.txt", file_factories.build_ocean_series("Raman Shifts"), "not wavelength"),
        ("a.sig", file_factories.build_sig().replace("  9  ", "  "), "four columns"),
        ("a.0", file_factories.build_opus().replace(b"NPT\0\0\0\2\0", b"NPT\0\0\0\xfc\xff"), "no length"),
        (
            "a.0",
            file_factories.build_opus(extension=2).replace(REFLECTANCE.astype("<f4")[3].tobytes(), bytes(4)),
            "no length",
        ),
    ],
    ids=range(13),
)
def test_unusable_instrument_files_report_cause(name, content, reason):
    assert reason in read_samples(write_file(name, content))[0].error


@pytest.mark.parametrize("stem", ["x_20240102_100000", "renamed"])
def test_redundant_exports_are_skipped(stem):
    files = [
        write_file(f"d/{stem}{end}.csv", file_factories.build_dlp("Absorbance (AU)")) for end in ("", "_a")
    ]
    files += [
        write_file(f"d/{stem}_r.csv", file_factories.build_dlp()),
        write_file(f"d/{stem}.dat", b"\1\0\0"),
    ]
    files += [write_file(f"d/y{end}.sig", file_factories.build_sig()) for end in ("", "_moc")]
    for inputs in ("d", files):
        assert [s.name[2:] for s in read_samples(inputs)] == [f"{stem}_r.csv", "y_moc.sig"]
    assert len(read_samples(files[0])) == 1


def test_distinct_scans_with_similar_names_are_kept():
    write_file("d/leaf.csv", file_factories.build_dlp())
    write_file("d/leaf_a.csv", file_factories.build_dlp(time="2024/01/02T10:05:00"))
    assert len(read_samples("d")) == 2


def test_class_directories_label_instrument_files(caplog):
    for name in ("rust/p1/a.sig", "rust/p1/b.sig", "healthy/c.sig"):
        write_file(f"d/{name}", file_factories.build_sig())
    write_file("d/rust/p1/a.jpg")
    write_file("d/rust/notes.txt", "wet day")
    write_file("d/rust/broken.asd", b"as7")
    data = load_dataset("d")
    assert data.kind == "spectra"
    assert [(s.label, bool(s.group)) for s in data.samples] == [("healthy", False), *[("rust", True)] * 2]
    assert [problem.input[-10:] for problem in data.problems] == ["broken.asd"]
    assert "a.jpg" in caplog.text
    assert len(load_dataset("d", average=True).samples) == 2
