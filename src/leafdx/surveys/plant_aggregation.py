"""One prediction for a plant from those of its photos or scans."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from statistics import fmean, median
from typing import get_args

import numpy as np
from pydantic_core import from_json

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.results import Status
from leafdx.data.samples import Sample
from leafdx.data.traits import average_outputs
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.result_records import decode_prediction, encode_json, encode_prediction
from leafdx.tasks.classification import ClassificationTask

MAX_RETAINED_SOURCES = 100  # for each best match and status; more than a report shows
_SELECT_BY_FIRST_APPEARANCE = """
    SELECT coalesce((SELECT min(rowid) FROM predictions WHERE plant = own.plant), rowid - region_index)
    AS first_row, record FROM predictions AS own ORDER BY first_row, rowid
"""


def aggregate_by_plant(task: ClassificationTask, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """Yield one prediction for each group, in order of first appearance. A sample without one is its own."""
    for members in _group_predictions(predictions):
        is_single = members[0].sample.group is None and len(members) == 1
        yield members[0] if is_single else _aggregate_group(task, members)


def aggregate_with_sources(
    task: ClassificationTask, predictions: Iterable[Prediction]
) -> Iterator[Prediction]:
    """As `aggregate_by_plant`; the first plants of each outcome get a matching leaf's source."""
    retained = defaultdict[tuple[str | None, str], dict[str, Sample]](dict)

    def iter_retaining_sources() -> Iterator[Prediction]:
        for prediction in predictions:
            if len(samples := retained[prediction.best_match, prediction.status]) < MAX_RETAINED_SOURCES:
                samples.setdefault(prediction.sample.group or prediction.sample.name, prediction.sample)
            yield prediction

    for plant in aggregate_by_plant(task, iter_retaining_sources()):
        for status in (plant.status, *get_args(Status)):
            if leaf := retained[plant.best_match, status].get(plant.sample.name):
                plant.sample = replace(plant.sample, source=leaf.source)
                break
        yield plant


def _group_predictions(predictions: Iterable[Prediction]) -> Iterator[list[Prediction]]:
    """A plant's rows may be anywhere in a table, so all are buffered in a temporary database."""
    rows = (
        (
            each.sample.group and ascii(each.sample.group),
            each.region_index,
            encode_json(encode_prediction(each)),
        )
        for each in predictions
    )
    try:
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE predictions (plant TEXT, region_index INTEGER, record BLOB)")
            database.executemany("INSERT INTO predictions VALUES (?, ?, ?)", rows)
            database.execute("CREATE INDEX plants ON predictions (plant)")
            for _, members in groupby(database.execute(_SELECT_BY_FIRST_APPEARANCE), itemgetter(0)):
                yield [decode_prediction(from_json(record)) for _, record in members]
    except sqlite3.OperationalError as error:
        raise LeafdxError(
            f"The rows cannot be sorted by plant: {error}. Free disk space in the temporary directory."
        ) from error


def _aggregate_group(task: ClassificationTask, members: list[Prediction]) -> Prediction:
    shared_columns = {
        column: value
        for column, value in members[0].sample.columns.items()
        if all(member.sample.columns.get(column) == value for member in members)
    }
    group = members[0].sample.group
    sample = Sample(
        members[0].sample.name if group is None else group, None, group=group, columns=shared_columns
    )
    leaves = [member for member in members if member.status not in ("error", "not_a_leaf")]
    known = [leaf for leaf in leaves if leaf.status != "unknown"]
    counts = Counter(member.diagnosis or member.status.replace("_", " ") for member in members)
    listing = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    counts_issue = Issue(IssueCode.PLANT_COUNTS, (len(members), listing))
    if 2 * len(known) <= len(leaves):
        first = min(members, key=lambda member: (member.status != "unknown", member.status == "error"))
        outputs = average_outputs([member.outputs for member in leaves or members])
        return replace(
            first, sample=sample, measurements={}, issues=(*first.issues, counts_issue), outputs=outputs
        )
    # The errors of one plant's photos are correlated, so probabilities are averaged and not multiplied.
    probabilities = [
        round(fmean(leaf.probabilities[label] for leaf in known), 4) for label in task.output_names
    ]
    measurements = {
        key: round(fmean(leaf.measurements[key] for leaf in known if key in leaf.measurements), 1)
        for key in {key for leaf in known for key in leaf.measurements}
    }
    novelty_score = median(leaf.novelty_score or 0.0 for leaf in known)
    range_counts = Counter(
        each for leaf in known for each in leaf.issues if each.code == IssueCode.OUT_OF_RANGE
    )
    issues = (*(issue for issue, count in range_counts.items() if 2 * count >= len(known)), counts_issue)
    plant = Prediction(sample, "ok", issues, novelty_score=novelty_score, measurements=measurements)
    plant.outputs = average_outputs([leaf.outputs for leaf in known])
    task.apply_decision_rules([plant], np.array([probabilities]))
    if plant.diagnosis not in task.healthy_classes:
        return plant
    # One diseased leaf makes a diseased plant, however many healthy leaves it has.
    if suspects := [leaf for leaf in leaves if leaf.status == "unknown" or _list_diseases(task, leaf)]:
        diseases = (disease for leaf in suspects for disease in _list_diseases(task, leaf))
        plant.status, plant.alternatives = "uncertain", tuple(dict.fromkeys([*diseases, *plant.alternatives]))
        name = suspects[0].sample.name + f", leaf {suspects[0].region_index + 1}" * (
            suspects[0].region_count > 1
        )
        plant.issues = (Issue(IssueCode.SUSPECT_LEAF, (name,)), *issues)
    return plant


def _list_diseases(task: ClassificationTask, leaf: Prediction) -> tuple[str, ...]:
    """Return the leaf's diagnosis or candidate classes, unless it is unknown or may be healthy."""
    candidates = leaf.labels if leaf.status == "ok" else (*leaf.labels, *leaf.alternatives)
    return () if leaf.status == "unknown" or set(candidates) & set(task.healthy_classes) else candidates
