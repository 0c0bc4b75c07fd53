"""The sentences of a model's advice. A model file stores them as text, which the web app translates."""

import re

_TEMPLATES = {
    "few_examples": "Add examples of {name}: it has {count}, and {recommended} to 10 work better.",
    "untested_class": "Add examples of {name} from other plants, so that it can be tested.",
    "low_recall": "Add examples of {name}: only {correct} of {tested} were recognised.",
    "few_values": "Add values of {name}: it has {count}, and {recommended} or more work better.",
    "low_r2": "{name} is predicted poorly (R² {r2}): rely on its intervals only.",
}


def format_advice(code: str, **values: object) -> str:
    return _TEMPLATES[code].format(**values)


def parse_advice(sentence: str) -> tuple[str | None, dict[str, str]]:
    """Invert `format_advice`. The code is None for any other sentence."""
    for code, template in _TEMPLATES.items():
        if match := re.fullmatch(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", re.escape(template)), sentence):
            return code, match.groupdict()
    return None, {}
