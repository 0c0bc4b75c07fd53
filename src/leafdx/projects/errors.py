"""Errors and exclusion reasons with stable codes, from which the pages select a translation."""

from leafdx.runtime.errors import LeafdxError

# The codes are published as `code`, and never change.
MESSAGE_TEMPLATES = {
    "not_found": "This {entity} does not exist. It may have been deleted: reload the page.",
    "name_length": "Give the {entity} a name of 1 to {limit} characters, not {length}.",
    "class_name_taken": 'There is already a class "{name}". Choose another name, or merge the two.',
    "same_class": "A class cannot be merged into itself.",
    "class_deleted": 'The class "{name}" has been deleted. Choose another class.',
    "healthy_with_disease": 'A leaf cannot be both "{name}" and diseased. Choose one or the other.',
    "edit_conflict": "Someone else changed the {field} while you were editing. Nothing has been saved.",
    "label_conflict": "Someone else has changed the label of {name}. Your label has not been saved.",
    "wrong_task": "This project learns {task}. Create another project for this.",
    "model_training": "The first model is still being learned. Try again in a moment.",
    "no_model": "There is no model yet. Add examples of two classes{hint}.",
    "no_trait_model": "There is no model yet. Add examples with measured values.",
    "training_failed": "{reason}",
    "no_report": "There is no report on the current examples. Make one on the project's page.",
    "too_many_traits": "A project holds up to {limit} traits. Delete one, or create another project.",
    "sheet_conflict": "Someone else has changed {name}. Your change has not been saved.",
    "too_many_sheets": "A project holds up to {limit} sheets. Delete some, or create another project.",
    "too_many_regions": "The strokes cut the leaves into more than {limit} pieces. Undo some of them.",
    "no_corrected_sheet": "Correct or confirm the masks of a sheet first.",
    "no_learned_masks": "No masks have been learned yet.",
    "no_results": "There are no results yet. Diagnose some first.",
    "no_sheets": "There are no measurements yet. Measure a sheet first.",
    "table_limits": "Choose 1 to {count} tables, of up to {megabytes} MB together.",
    "ambiguous_date": "The dates can be read in more than one way. Choose the order of day and month.",
    "hidden_file": "It is hidden. Rename it to use it.",
    "not_a_photo": "It is not a photo.",
    "test_split": "Only the train part is learned from. Drop the test part on Diagnose to try the model.",
    "no_split": "It is in neither the train nor the test part. To learn from it, add it by itself.",
    "redundant_export": "It was left out: another file holds the same scan, and is read instead.",
    "no_photos": "It was left out: it holds no photos.",
    "no_spectra": "It was left out: it holds no spectra.",
}
_CODES_BY_MESSAGE = {message: code for code, message in MESSAGE_TEMPLATES.items()}


def find_message_code(message: str) -> str | None:
    """Return the code of a message without placeholders, or None for any other text."""
    return _CODES_BY_MESSAGE.get(message)


class ProjectError(LeafdxError):
    """An error whose message is the template of ``code``, formatted with ``values``."""

    def __init__(self, code: str, **values: str | int) -> None:
        super().__init__(MESSAGE_TEMPLATES[code].format(**values))
        self.code, self.values = code, values


class NotFoundError(ProjectError):
    """The project, class, item or result does not exist."""

    def __init__(self, entity: str) -> None:
        super().__init__("not_found", entity=entity)


class NotReadyError(ProjectError):
    """The requested resource has not been computed yet."""


class ConflictError(ProjectError):
    """The stored value is no longer the one that the client expects."""


def require_expected_value(field: str, stored: object, expected: object, new: object) -> None:
    """Raise `ConflictError` if ``stored`` is neither ``expected`` nor ``new``. None disables the check."""
    if expected is not None and new is not None and stored not in (expected, new):
        raise ConflictError("edit_conflict", field=field)
