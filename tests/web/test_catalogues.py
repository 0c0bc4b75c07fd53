"""The message catalogues of the web app and the phone app."""

import json
import re
from pathlib import Path

import pytest

import leafdx
from leafdx.inference.result_formatting import NOTE_TEMPLATES
from leafdx.photos.sheets.measurement import Note
from leafdx.projects.sheets.brush import CORRECTED_NOTE
from leafdx.tasks.classification import DEFAULT_NOVELTY_ADVICE

PACKAGE = Path(leafdx.__file__).parent
AREAS = {path.name: path for path in sorted(PACKAGE.glob("**/messages/*")) if path.is_dir()}
KEYED_AREAS = [name for name, path in AREAS.items() if (path / "en.json").exists()]
TRANSLATED_LANGUAGES = ["es", "pt", "fr"]
# A string or a template that starts with an area's name, and is not a filename.
KEY_PATTERN = re.compile(rf"""["`]((?:{"|".join(KEYED_AREAS)})\.(?!css|js)(?:[\w.]|\$\{{[^}}]*\}})+)["`]""")
SELECTOR_PATTERN = re.compile(r'\bh\(\s*"[^"]*"')  # such as h("summary.row")


def load_catalogue(area, language):
    return json.loads((AREAS[area] / f"{language}.json").read_text("utf-8"))


def load_english_source(area):
    """Return the English catalogue, or its equivalent for an area whose English text is in Python."""
    if area in KEYED_AREAS:
        return load_catalogue(area, "en")
    if area == "notes":
        return {str(code): number_placeholders(template) for code, template in NOTE_TEMPLATES.items()}
    texts = {"leaf-notes": lambda: [*map(str, Note), CORRECTED_NOTE], "starter": list_starter_texts}[area]()
    return {text: text for text in texts}


def number_placeholders(template):
    indexes = iter(range(template.count("{")))
    return re.sub(r"\{(\d*)[^}]*\}", lambda match: f"{{{match[1] or next(indexes)}}}", template)


def list_starter_texts():
    model = leafdx.load()
    about = [model.about[name] for name in ("title", "description", "when_unknown")]
    descriptions = [text for fields in model.class_descriptions.values() for text in fields.values()]
    return [*about, DEFAULT_NOVELTY_ADVICE, *model.crops, *model.classes, *descriptions]


def list_placeholders(message):
    """Return the placeholders of each plural form. The form for one item may omit {count}."""
    forms = message if isinstance(message, dict) else {"other": message}
    assert "other" in forms and all(forms.values())
    optional = {"one": {"count"}}
    return {
        name: set(re.findall(r"\{(\w+)\}", text)) - optional.get(name, set()) for name, text in forms.items()
    }


def find_key_patterns():
    """Return a regular expression for each key in the apps' code, by its source text."""
    paths = [*PACKAGE.glob("**/*.js"), *PACKAGE.glob("**/index.html")]
    code = SELECTOR_PATTERN.sub("", "\n".join(path.read_text("utf-8") for path in paths))
    sources = set(KEY_PATTERN.findall(code))
    return {
        source: re.compile(r"[\w.]+".join(map(re.escape, re.split(r"\$\{[^}]*\}", source))))
        for source in sources
    }


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
@pytest.mark.parametrize("area", AREAS)
def test_translation_has_the_english_keys_and_placeholders(area, language):
    english, translation = load_english_source(area), load_catalogue(area, language)
    assert translation.keys() == english.keys()
    assert [
        key for key in english if list_placeholders(translation[key]) != list_placeholders(english[key])
    ] == []


def test_used_keys_exist_and_existing_keys_are_used():
    keys = [key for area in KEYED_AREAS for key in load_catalogue(area, "en")]
    patterns = find_key_patterns()
    assert [source for source, pattern in patterns.items() if not any(map(pattern.fullmatch, keys))] == []
    assert [key for key in keys if not any(pattern.fullmatch(key) for pattern in patterns.values())] == []
