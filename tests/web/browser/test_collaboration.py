"""Two people in one project, and an unreliable connection."""

import pytest
from playwright.sync_api import expect

from leafdx.web.security import AccessPolicy

pytestmark = pytest.mark.usefixtures("without_training")


def open_project(session, tab, classes=("healthy", "rust"), unlabelled=()):
    project = session.create_api_project()
    for name in classes:
        project.client.post(f"{project.url}/classes", json={"name": name})
    if unlabelled:
        project.add_files(unlabelled, unlabelled=True)
    session.open_path(f"#/projects/{project.id}/{tab}")
    return project


def wait_for_displayed_name(session):
    """Return the name of the photo to label, once it accepts a label."""
    card = session.page.get_by_role("region", name="Next to label")
    expect(card.get_by_role("button", name="rust", exact=True)).to_be_enabled()
    return card.get_by_role("img").get_attribute("alt")


def get_labels(project):
    return {item["name"]: item["label"] for item in project.get_json("/examples")}


@pytest.fixture
def photos(photo_directory):
    return sorted(photo_directory.glob("*/*"))


def test_two_people_edit_one_class(session):
    project = open_project(session, "teach")
    other = session.add_person()

    def edit_class(person, **texts):
        for field, text in texts.items():
            person.page.get_by_role("dialog").get_by_role("textbox", name=field).fill(text)
        person.click_button("Save")

    def get_class():
        return [project.get_json()["classes"][1][key] for key in ("name", "notes", "advice")]

    for person in (session, other):
        person.click_button("Edit the name, notes and advice of rust")
    edit_class(other, Name="roya", Advice="Prune")
    other.expect_text("Advice: Prune")
    edit_class(session, Notes="Orange pustules")
    session.expect_text("Notes: Orange pustules")
    assert get_class() == ["roya", "Orange pustules", "Prune"]

    for person in (session, other):
        person.click_button("Edit the name, notes and advice of roya")
    edit_class(other, Advice="Spray")
    other.expect_text("Advice: Spray")
    edit_class(session, Advice="Burn")
    expect(session.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Advice: Spray")
    assert get_class()[2] == "Spray"
    session.submit_dialog("Save")
    assert get_class() == ["roya", "Orange pustules", "Burn"]


def test_two_people_label_different_photos(session, photos):
    project = open_project(session, "label", unlabelled=photos[:9])
    other, expected_labels = session.add_person(), {}
    for _ in range(3):
        for person, label in ((session, "rust"), (other, "healthy")):
            expected_labels[wait_for_displayed_name(person)] = label
            person.click_button(label)
    other.expect_text("3 photos to label")
    assert get_labels(project) == expected_labels and len(expected_labels) == 6


def test_label_fails_if_displayed_photo_is_taken(session, photos):
    project = open_project(session, "label", unlabelled=photos[:3])
    name = wait_for_displayed_name(session)
    session.page.route("**/queue/lease", lambda route: route.abort())  # the page cannot learn of the label
    project.label_item(1, "healthy")
    session.click_button("rust")
    expect(session.page.locator(".toast")).to_contain_text(f"Someone else has changed the label of {name}")
    assert get_labels(project) == {name: "healthy"}

    session.page.unroute("**/queue/lease")
    name = wait_for_displayed_name(session)
    project.label_item(2, "healthy")
    session.expect_text("This one has been labelled")
    expect(session.page.locator(".label-card img")).to_have_attribute("alt", name)


def test_each_displayed_photo_gets_one_label_and_undo_is_repeatable(session, photos):
    classes = ["healthy", "rust", *(f"disease {number}" for number in range(7))]
    project, page = open_project(session, "label", classes, photos[:6]), session.page
    names = [wait_for_displayed_name(session)]
    for button in page.locator(".label-card button").all():
        expect(button).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="rust", exact=True).dblclick()
    names.append(wait_for_displayed_name(session))
    # Both events arrive before the next photo can be painted.
    page.evaluate(
        """() => ["Digit1", "Digit2"].map((code) => dispatchEvent(new KeyboardEvent("keydown", {code})))"""
    )
    names.append(wait_for_displayed_name(session))
    page.keyboard.press("3")
    session.expect_text("3 photos to label")
    assert get_labels(project) == dict(zip(names, ["rust", "healthy", "disease 0"], strict=True))
    for _ in range(2):
        page.keyboard.press("Control+z")
    session.expect_text("5 photos to label")
    assert get_labels(project) == {names[0]: "rust"} and wait_for_displayed_name(session) == names[1]

    session.click_button("Several diseases")
    expect(page.get_by_role("checkbox", name="healthy")).to_be_disabled()
    for name in ("rust", "disease 1"):
        page.get_by_role("checkbox", name=name).check()
    session.click_button("Label")
    session.expect_text("4 photos to label")
    assert get_labels(project)[names[1]] == "disease 1+rust"


def test_delete_all_deletes_only_counted_photos(session, photos):
    project = open_project(session, "label", unlabelled=photos[:3])
    project.add_files(photos[3:4], labels=["blight"])
    session.click_button("Delete all")
    expect(session.page.get_by_role("dialog")).to_contain_text("Delete 3 photos?")
    project.add_files(photos[4:5], unlabelled=True)
    project.client.delete(project.get_class_url("blight"))
    project.label_item(1, "rust")
    session.submit_dialog("Delete")
    assert [item["id"] for item in project.get_json("/items")] == [5, 4]
    assert get_labels(project) == {photos[0].name: "rust"}
    for photo in photos[3:5]:
        session.click_button(f"Delete {photo.name}")
        session.submit_dialog("Delete")
    expect(session.page.get_by_role("region", name="Next to label")).to_be_hidden()
    assert project.get_json("/items") == []


def test_upload_survives_rename_and_lost_connection(session, photos):
    project, requests = open_project(session, "teach"), []

    def interfere(route):
        """Rename the class after the first batch, and lose the connection during the second."""
        requests.append(route.request)
        if len(requests) != 2:
            return route.continue_()
        project.client.patch(project.get_class_url("rust"), json={"name": "roya"})
        return route.abort("connectionreset")

    session.page.route("**/items", interfere)
    session.choose_files("Add photos to rust", photos[:12])
    session.expect_text("4 files were not sent")
    assert project.get_class_counts() == {"healthy": 0, "roya": 8}
    session.click_button("Try again")
    session.expect_text("12 photos")
    assert project.get_class_counts() == {"healthy": 0, "roya": 12}
    assert [upload["added"] for upload in project.get_json("/uploads")] == [12]


def test_rename_to_existing_name_offers_merge(session, photos):
    project = open_project(session, "teach", ("T0", "rust", "roya"))
    project.add_files(photos[:3], labels=["rust", "roya", "roya"])
    session.expect_text("No class is marked as healthy")
    session.click_button("Edit the name, notes and advice of roya")
    session.page.get_by_role("dialog").get_by_role("textbox", name="Name").fill("Rust")
    session.click_button("Save")
    session.page.get_by_role("dialog", name="Merge “roya” into “rust”?").wait_for()
    session.submit_dialog("Merge")
    session.click_button("Edit the name, notes and advice of T0")
    session.page.get_by_role("checkbox", name="These leaves are healthy").check()
    session.submit_dialog("Save")
    assert [(row["name"], row["examples"], row["healthy"]) for row in project.get_json()["classes"]] == [
        ("T0", 0, True),
        ("rust", 3, False),
    ]


def test_directory_name_selection_and_undo_of_upload(session, photo_directory):
    project, page = open_project(session, "teach"), session.page
    session.choose_files("Choose a folder", photo_directory / "rust")
    expect(page.get_by_role("radio", checked=True)).to_have_accessible_name("rust")
    session.submit_dialog("Add")
    session.click_button("Select several")
    page.locator(".tile").nth(0).click()
    page.locator(".tile").nth(2).click(modifiers=["Shift"])
    session.click_button("Label")
    page.get_by_role("radio", name="healthy").check()
    session.submit_dialog("Save")
    assert project.get_class_counts() == {"healthy": 3, "rust": 1}
    page.get_by_text("Recent uploads").click()
    session.click_button("Undo upload")
    expect(page.get_by_role("dialog")).to_contain_text("The 4 photos that it added")
    session.submit_dialog("Undo upload")
    assert project.get_class_counts() == {"healthy": 0, "rust": 0}


def test_token_link_works_from_another_host_name(session):
    session.access = AccessPolicy(token="secret")
    session.restart_server()
    page, url = session.page, f"http://127.0.0.1:{session.port}/"
    assert page.goto(url).status == 401
    other_site = f"http://localhost:{session.port}/chat"
    page.route(
        other_site,
        lambda route: route.fulfill(content_type="text/html", body=f'<a href="{url}?token=secret">link</a>'),
    )
    page.goto(other_site)
    page.get_by_role("link").click()
    session.expect_text("What is wrong with this leaf?")
    assert page.url == url
    session.create_project("Beans")

    assert page.goto(f"http://localhost:{session.port}/").status == 401, "a cookie is for one host name"
    page.goto(f"http://localhost:{session.port}/?token=secret")
    session.expect_text("Beans")
