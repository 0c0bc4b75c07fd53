"""Small files of every format, generated from known values."""

import csv
import io
import struct
import zipfile
from pathlib import Path

import numpy as np

from leafdx.inputs.discovery import iter_samples

WAVELENGTHS = 900 + 12.5 * np.arange(16)
REFLECTANCE = np.round(0.4 + 0.2 * np.sin(WAVELENGTHS / 40), 4)


def write_file(path, content=b"\xff\xd8\xff"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def create_file_tree(*names):
    for name in names:
        write_file(Path("data", name))
    return Path("data")


def format_rows(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def build_table_rows(**columns):
    """A table with these descriptive columns, whose row number n holds REFLECTANCE + n / 100."""
    rows = [
        [*cells, *np.round(REFLECTANCE + n / 100, 4)]
        for n, cells in enumerate(zip(*columns.values(), strict=True))
    ]
    return write_file("table.csv", format_rows([[*columns, *WAVELENGTHS], *rows]))


def read_samples(path, **options):
    return list(iter_samples(path, **options))


def read_csv_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def build_asd(version=b"as7", kind=1, referenced=True):
    header = bytearray(version.ljust(484, b"\0"))
    struct.pack_into("<B4x2fB4xH", header, 186, kind, 900, 12.5, 2, len(WAVELENGTHS))
    if version == b"ASD":
        return bytes(header) + REFLECTANCE.tobytes()
    white = np.linspace(2000, 9000, len(WAVELENGTHS))
    reference_header = struct.pack("<H16xH", 0xFFFF * referenced, 3) + b"abc"
    return bytes(header) + (REFLECTANCE * white).tobytes() + reference_header + white.tobytes()


def build_spc(values=None, exponent=-128, flags=0, x_type=3, y_type=129, order="<"):
    fields = (
        flags,
        b"K" if order == "<" else b"L",
        exponent,
        len(WAVELENGTHS),
        WAVELENGTHS[0],
        WAVELENGTHS[-1],
        1,
        x_type,
        y_type,
    )
    header = struct.pack(f"{order}BcxbI2dI2B", *fields)
    axis = WAVELENGTHS.astype(f"{order}f4").tobytes() if flags & 0x80 else b""
    subfile_header = struct.pack(f"{order}xb14xI12x", exponent, len(WAVELENGTHS))
    body = subfile_header + axis if flags & 0x40 else axis + subfile_header
    values = REFLECTANCE.astype(f"{order}f4") if values is None else values
    return header.ljust(512, b"\0") + body + values.tobytes()


def build_old_spc():
    header = struct.pack("<Bch3f2B", 0, b"M", 1, len(WAVELENGTHS), WAVELENGTHS[0], WAVELENGTHS[-1], 3, 129)
    halves = (struct.pack("<hH", *divmod(int(value * 2**31), 1 << 16)) for value in REFLECTANCE)
    return header.ljust(256, b"\0") + b"".join(halves)


def build_opus(extension=0):
    def pack_parameter(name, kind, value):
        return struct.pack("<4s2h", name, kind, len(value) // 2) + value

    numbers = {b"FXV": WAVELENGTHS[0] / 1000, b"LXV": WAVELENGTHS[-1] / 1000, b"CSF": 1.0}
    status = pack_parameter(b"NPT", 0, struct.pack("<i", len(WAVELENGTHS))) + pack_parameter(
        b"DXU", 3, b"MI\0\0"
    )
    status += b"".join(pack_parameter(name, 1, struct.pack("<d", value)) for name, value in numbers.items())
    status += pack_parameter(b"END", 0, b"")
    reflectance = 3 | 3 << 2 | 12 << 10 | extension << 19
    directory = [
        reflectance,
        len(WAVELENGTHS),
        48,
        reflectance | 1 << 4,
        len(status) // 4,
        48 + 4 * len(WAVELENGTHS),
    ]
    return (
        struct.pack("<4sd9i", b"\n\n\xfe\xfe", 920622, 24, 2, 2, *directory)
        + REFLECTANCE.astype("<f4").tobytes()
        + status
    )


def build_jcamp(data=None, points=16):
    data = data or "900 " + " ".join(str(round(value * 10_000)) for value in REFLECTANCE)
    return (
        "##TITLE=leaf\n##JCAMP-DX=4.24\n##XUNITS=NANOMETERS\n##YUNITS=REFLECTANCE\n##YFACTOR=0.0001\n"
        f"##FIRSTX={WAVELENGTHS[0]}\n##LASTX={WAVELENGTHS[-1]}\n##NPOINTS={points}\n##XYDATA=(X++(Y..Y))\n{data}\n##END=\n"
    )


def build_sed(columns=None):
    columns = columns or {
        "Wvl": WAVELENGTHS,
        "DN (Ref.)": WAVELENGTHS,
        "DN (Target)": WAVELENGTHS,
        "Reflect. %": REFLECTANCE * 100,
    }
    rows = [columns, *zip(*columns.values(), strict=True)]
    return f"Instrument: PSR_SN1 [3]\nChannels: {len(WAVELENGTHS)}\nData:\n" + format_rows(rows, "\t")


def build_sig():
    rows = [(x, 9, 1, y * 100) for x, y in zip(WAVELENGTHS, REFLECTANCE, strict=True)]
    return "/*** Spectra Vista SIG Data ***/\ninstrument= HR-1024i\ndata=\n" + format_rows(rows, "  ")


def build_dlp(heading="Reflectance (unitless)", time="2024/01/02T10:00:00"):
    settings = [
        ("Scan Config Name:", "leaf"),
        ("Digital Resolution:", len(WAVELENGTHS)),
        ("Data Date-Time:", time),
    ]
    return format_rows([*settings, ("Wavelength (nm)", heading), *zip(WAVELENGTHS, REFLECTANCE, strict=True)])


def build_ocean():
    rows = format_rows(zip(WAVELENGTHS, REFLECTANCE * 100, strict=True), "\t")
    begin, end = (f">>>>>{word} Processed Spectral Data<<<<<\n" for word in ("Begin", "End"))
    return f"Spectrometers: USB1\n{begin}{rows}{end}"


def build_ocean_series(mode="Wavelengths"):
    rows = [["", "", *WAVELENGTHS], ["2024-01-02 10:00:00.5", 1704189600500, *REFLECTANCE * 100]]
    return f"XAxis mode: {mode}\n>>>>>Begin Spectral Data<<<<<\n" + format_rows(rows, "\t")


def build_ods(rows, extra=""):
    """A cell may be given as XML. The sheet is padded to its full size, as LibreOffice pads it."""

    def format_cell(value):
        if not isinstance(value, str):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        if value.startswith("<"):
            return value
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    empty = '<table:table-cell table:number-columns-repeated="16000"/>'
    body = "".join(
        f"<table:table-row>{''.join(map(format_cell, row))}{empty}</table:table-row>" for row in rows
    )
    body += f'<table:table-row table:number-rows-repeated="1048000">{empty}{extra}</table:table-row>'
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": f"<manifest:manifest {namespaces}/>",
            "content.xml": f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Scans">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


# The clean table of test_tables.py, with the weight cells merged.
XLS_PATH = Path(__file__).parents[1] / "files" / "table.xls"
INSTRUMENT_FILES = {
    "new.asd": build_asd(),
    "middle.asd": build_asd(b"as5"),
    "old.000": build_asd(b"ASD"),
    "floats.spc": build_spc(),
    "whole.spc": build_spc((REFLECTANCE * 2**31).astype("<i4"), 1),
    "short.spc": build_spc(np.round(REFLECTANCE * 2**15).astype("<i2"), 1, 0x01),
    "listed.spc": build_spc(flags=0x80),
    "own.spc": build_spc(flags=0xC4),
    "big-endian.spc": build_spc(flags=0xC4, order=">"),
    "big-endian whole.spc": build_spc((REFLECTANCE * 2**31).astype(">i4"), 1, order=">"),
    "old.spc": build_old_spc(),
    "scan.0": build_opus(),
    "compact.0": build_opus(extension=4),
    "scan.dx": build_jcamp().encode(),
    "scan.sed": build_sed().encode(),
    "counts.sed": build_sed(
        {
            "Chan#": range(1, 17),
            "Wvl": WAVELENGTHS,
            "Ref. DN": WAVELENGTHS,
            "Tgt. DN": WAVELENGTHS * REFLECTANCE,
        }
    ).encode(),
    "scan.sig": build_sig().encode(),
    "dlp.csv": build_dlp().encode(),
    "ocean.txt": build_ocean().encode(),
    "series.txt": build_ocean_series().encode(),
}
