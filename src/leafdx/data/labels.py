"""Normalization and parsing of class names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from leafdx.runtime.errors import LeafdxError

_CROP_SEPARATOR = re.compile(r": |___")
# These patterns match single tokens in lower case, without diacritics.
_HEALTHY = re.compile(
    r"healthy(lea(f|ves)|plants?)?|health|normal[ei]?|asymptomatic|symptomless|mock|diseasefree"
    r"|(un|non)(infected|inoculated|diseased|infested|affected|damaged|symptomatic)"
    r"|saine?s?|san[oa]s?|sani|sadi[oa]s?|saudave(l|is)|saludables?|gesund(e[rs]?)?|gezonde?|sehat|sihat"
    r"|zdrow[yae]|zdrav[yaeio]?|saglıklı|saglikli|здоров\w*|υγι\w*"
)
_CONTROL = re.compile(r"control[es]?|ctrl|temoin|testigo|testemunha|kontrolle")
_DISEASED = re.compile(
    r"diseased?s?|infect(ed|ion|ad[oa]|ee?)|inocul(ated|ad[oa]|ee?)|infested|sick|symptom(s|atic|es?)?"
    r"|lesions?|positi(ve|v[oa]?|f)|malades?|maladie|enferm(o|a|edad)|sintomas?|doen(te|ca)|krank(heit)?"
    r"|infiziert"
)
_NEGATION = re.compile(r"un|not|no|non|nicht|nao|pas|niet|nie|tidak|kurang|less|poco|pouco|peu|не")
_ABSENCE = re.compile(r"un|not|no|non|nicht|nao|without|sans|sin|sem|ohne|keine?|mock")
_HEALTHY_IDEOGRAPHS = re.compile(r"(?<![不非亚亞])(健康|健全)|(?<!不)正常")


def normalize_label(label: str) -> str:
    """Return ``label`` in NFC, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def get_label_key(label: str) -> str:
    """Return a key that is equal for spellings of one class, such as ``Healthy`` and ``healthy ``."""
    key = unicodedata.normalize("NFKC", normalize_label(label)).casefold().removesuffix(".")
    return re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", key)  # pandas writes the integer 1 as 1.0


def canonicalize_spellings(names: Iterable[str], known_names: Iterable[str] = ()) -> list[str]:
    """Spell each name as the matching one of ``known_names``, or else as at its first occurrence."""
    spellings = {get_label_key(name): name for name in known_names}
    return [spellings.setdefault(get_label_key(name), normalize_label(name)) for name in names]


def canonicalize_labels(labels: Iterable[str], known_labels: Iterable[str] = ()) -> list[str]:
    """As `canonicalize_spellings`; ``scab + rust`` and ``rust+scab`` also become one label."""
    known = dict.fromkeys(known_labels)
    labels = canonicalize_spellings(labels, known)
    parts_by_label = split_labels(known | dict.fromkeys(labels))
    combinations: dict[tuple[str, ...], str] = {}
    for label, parts in parts_by_label.items():
        combinations.setdefault(parts, label if label in known else "+".join(parts))
    return [label if label in known else combinations[parts_by_label[label]] for label in labels]


def split_labels(labels: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return the diseases of each label, sorted.

    A ``+`` separates diseases if one of them is also a label, or a part of another.

    >>> split_labels(["Rust", "scab + rust", "N+P"])
    {'Rust': ('Rust',), 'scab + rust': ('Rust', 'scab'), 'N+P': ('N+P',)}
    """
    candidates = {label: _split_at_plus(label) for label in labels}
    spellings: dict[str, str] = {}
    for parts in sorted(candidates.values(), key=len):
        for part in parts:
            spellings.setdefault(get_label_key(part), part)
    key_sets = {label: frozenset(map(get_label_key, parts)) for label, parts in candidates.items()}
    counts = Counter(key for keys in set(key_sets.values()) for key in keys)
    return {
        label: tuple(spellings[key] for key in sorted(keys))
        if any(counts[key] > 1 for key in keys)
        else (label,)
        for label, keys in key_sets.items()
    }


def has_combined_labels(labels: Iterable[str]) -> bool:
    """Whether a label names several diseases."""
    return any(len(parts) > 1 for parts in split_labels(labels).values())


def select_learned_labels(labels: Iterable[str], output_names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Return the ``labels`` that a model with ``output_names`` can answer, each with its names."""
    parts = split_labels(labels) | {name: (name,) for name in output_names}
    return {label: names for label, names in parts.items() if all(name in output_names for name in names)}


def _split_at_plus(label: str) -> list[str]:
    """Return the parts, each with the label's crop, or only the label if a part is empty or healthy."""
    parts = [part.strip() for part in label.split("+")]
    if len(parts) == 1 or not all(parts) or any(map(is_healthy, parts)):
        return [label]
    crop_prefix = parts[0].removesuffix(_CROP_SEPARATOR.split(parts[0], maxsplit=1)[-1])
    return [part if parse_crop_name(part) else crop_prefix + part for part in parts]


@lru_cache(maxsize=4096)
def is_healthy(label: str) -> bool:
    """Whether a class name states that the leaf has no disease.

    >>> [is_healthy(name) for name in ("HealthyLeaf", "no disease", "un-healthy", "inoculated control")]
    [True, True, False, False]
    """
    tokens = ["", *_split_tokens(_CROP_SEPARATOR.split(label, maxsplit=1)[-1]), ""]
    states_health = _HEALTHY_IDEOGRAPHS.search(label) is not None
    for (previous, token), following in zip(pairwise(tokens), tokens[2:], strict=False):
        if _DISEASED.fullmatch(token):
            if not (_ABSENCE.fullmatch(previous) or following == "free"):
                return False
            states_health = True
        elif _HEALTHY.fullmatch(token):
            if _NEGATION.fullmatch(previous) or following == "degil":
                return False
            states_health = True
        elif _CONTROL.fullmatch(token):
            states_health |= not {"untreated", "susceptible"} & set(tokens)
    return states_health


def select_healthy_classes(classes: Sequence[str], names: str | Iterable[str] | None = None) -> list[str]:
    """Return the ``classes`` that ``names`` lists or, if it is None, those named as healthy."""
    if names is None:
        return [name for name in classes if is_healthy(name)]
    classes_by_key = {get_label_key(name): name for name in classes}
    requested = [names] if isinstance(names, str) else list(names)
    if missing := [name for name in requested if get_label_key(name) not in classes_by_key]:
        raise LeafdxError(f"--healthy-class {missing[0]!r} is not a class. Classes: {', '.join(classes)}.")
    return [name for key, name in classes_by_key.items() if key in map(get_label_key, requested)]


def parse_crop_name(label: str) -> str | None:
    """Return the crop in a name such as ``Tomato: late blight`` or ``Tomato___Late_blight``."""
    crop, *condition = _CROP_SEPARATOR.split(label, maxsplit=1)
    return crop if condition else None


def _split_tokens(name: str) -> list[str]:
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    letters = (char for char in unicodedata.normalize("NFKD", separated) if not unicodedata.combining(char))
    return re.findall(r"[^\W\d_]+", "".join(letters).casefold())
