"""Summaries through the HTTP API."""

import base64

import pytest

import leafdx
from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from leafdx.projects import summary_sources
from tests.surveys.test_locations import GPS_TAGS, encode_photo
from tests.web.api_client import ProjectClient, assert_success, build_multipart_files, read_directory_files

TABLE = """input,status,diagnosis,affected_percent,genotype,date,latitude,longitude
a.jpg,ok,T0,0,叶,01/06/2025,52.0,5.0
b.jpg,ok,rust,10,叶,01/07/2025,52.0,5.0
c.jpg,ok,rust,20,B,01/06/2025,52.001,5.0
d.jpg,unknown,,40,B,01/07/2025,,
""".encode()
OPTIONS = {"by": ["genotype"], "time": "date", "date_order": "dmy", "healthy_class": ["T0"]}


@pytest.fixture
def project(client):
    return ProjectClient(client)


def post_summary(project, suffix="", files=None, **fields):
    data = {"source": "tables", **fields}
    return project.client.post(
        f"{project.url}/summary{suffix}", files=build_multipart_files(files or {}), data=data
    )


def list_cells(summary, *names):
    return [tuple(row[summary["columns"].index(name)] for name in names) for row in summary["rows"]]


def decode_chart(data_uri):
    return base64.b64decode(data_uri.partition(",")[2]).decode()


def test_uploaded_table_gives_the_rows_of_summarise(project, tmp_path):
    (tmp_path / "trial.csv").write_bytes(TABLE)
    expected = leafdx.summarise(tmp_path / "trial.csv", output=tmp_path / "summary.csv", **OPTIONS)
    files = {"trial.csv": TABLE, "copy.csv": TABLE}
    summary = assert_success(post_summary(project, "", files, severity_label="Severidad", **OPTIONS))
    assert (summary["columns"], summary["rows"]) == (expected.columns, expected.list_rows())
    assert summary["ranking"] == [
        {"rank": 1, "group": ["叶"], "score": 5},
        {"rank": 2, "group": ["B"], "score": 30},
    ]
    assert "Severidad (%)" in decode_chart(summary["curves"][0])
    assert (summary["located_count"], len(summary["maps"]), summary["total"]["unanswered_percent"]) == (
        3,
        2,
        25,
    )
    content = post_summary(project, ".csv", files, **OPTIONS).content
    assert content.decode("utf-8-sig") == (tmp_path / "summary.csv").read_bytes().decode("utf-8-sig")
    assert "Progress curves" in post_summary(project, ".html", files, **OPTIONS).text


def test_columns_are_those_of_every_table(project):
    files = {"a.csv": TABLE, "b.csv": b"input,status,diagnosis,Genotype,site\nx.jpg,ok,rust,C,north\n"}
    assert assert_success(post_summary(project, "/columns", files)) == [
        {"name": "genotype", "examples": ["叶", "B", "C"]},
        {"name": "table", "examples": ["a", "b"]},
    ]


def test_project_results_count_corrections_and_use_exif_on_request(project, photo_directory):
    project.add_directory(read_directory_files(photo_directory))
    project.wait_until_trained()
    photos = {
        f"farm/north/{day}.jpg": encode_photo(GPS_TAGS, f"2025:06:{day} 09:00:00") for day in ("01", "11")
    }
    results = project.diagnose_files(photos)
    for result, label in zip(results, ["healthy", "rust"], strict=True):
        project.label_item(result["item"], label)
    summary = assert_success(post_summary(project, source="results", by="folder_2"))
    assert list_cells(summary, "folder_2", "incidence_percent") == [("north", 50)] and summary["maps"] == []
    summary = assert_success(post_summary(project, source="results", location=True, time="taken_at"))
    assert list_cells(summary, "taken_at", "incidence_audpc") == [("2025-06-01", 0), ("2025-06-11", 500)]
    assert summary["located_count"] == 2


def test_project_measurements_are_grouped_by_folder(project, tmp_path):
    path = write_synthetic_sheet(tmp_path / "sheet.jpg", dpi=60)
    files = build_multipart_files({"trial/A/1.jpg": path.read_bytes(), "trial/B/1.jpg": b"cut off"})
    assert_success(project.client.post(f"{project.url}/sheets", files=files))
    severity = sum(row.affected_percent for row in leafdx.measure(path)) / 6
    summary = assert_success(post_summary(project, source="measurements", by="folder_2", location=True))
    assert list_cells(summary, "folder_2", "sample_count", "unanswered_percent", "mean_severity_percent") == [
        ("A", 6, 0, pytest.approx(severity, abs=1e-4)),
        ("B", 1, 100, None),
    ]


def test_refusals_name_their_cause(project, monkeypatch):
    responses = {
        "ambiguous_date": post_summary(project, "", {"a.csv": TABLE}, time="date"),
        "no_results": post_summary(project, source="results"),
        "no_sheets": post_summary(project, "/columns", source="measurements"),
        "table_limits": post_summary(project, "", {f"{index}.csv": TABLE for index in range(21)}),
    }
    assert [(each.status_code, each.json()["code"]) for each in responses.values()] == [
        (422, code) for code in responses
    ]
    assert (
        post_summary(project, "", {"x.csv": b"a,b\n1,2\n"})
        .json()["detail"]
        .startswith("x.csv is not a table")
    )
    monkeypatch.setattr(summary_sources, "MAX_TABLE_MEGABYTES", 0)
    assert post_summary(project, "", {"a.csv": TABLE}).json()["code"] == "table_limits"
