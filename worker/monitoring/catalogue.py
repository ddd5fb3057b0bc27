"""Every metric, declared once. docs/monitoring.md shows these tables, and a test keeps it so."""

import re
from dataclasses import dataclass
from typing import Literal

PREFIX = "tallybird_"


@dataclass(frozen=True)
class Metric:
    name: str
    labels: tuple[str, ...]
    kind: Literal["counter", "gauge", "histogram"]
    meaning: str


def _declare(meanings: dict[str, str]) -> dict[str, Metric]:
    """Prometheus's naming conventions tell each metric's kind."""
    metrics = {}
    for signature, meaning in meanings.items():
        name, *labels = re.findall(r"\w+", signature)
        kind: Literal["counter", "gauge", "histogram"] = "gauge"
        if name.endswith("_total"):
            kind = "counter"
        elif name.endswith("_duration_seconds"):
            kind = "histogram"
        metrics[name] = Metric(PREFIX + name, tuple(labels), kind, meaning)
    return metrics


OF_THE_MODEL = _declare(
    {
        "model_version": "The model's version: one more with each example applied.",
        "accuracy_ratio{window}": "Accuracy over the window: recent, reference or all.",
        "f1_ratio{window, average}": "F1 over the window, as a macro or micro average.",
        "window_labels{window}": "The number of scored labels in the window.",
        "served_accuracy_ratio{sample}": "How often what was served met its verdict: audit or all.",
        "served_labels{sample}": "The number of verdicts in the sample.",
        "audit_interval_ratio{bound}": "The 95% interval of the audit's accuracy: lower or upper.",
        "class_precision_ratio{class}": "A class's precision over the recent window.",
        "class_recall_ratio{class}": "A class's recall over the recent window.",
        "class_f1_ratio{class}": "A class's F1 over the recent window.",
        "confusion_total{actual, predicted}": "Labels by their class and the class predicted.",
        "labelled_confidence_ratio": "Mean confidence over the recent window of labels.",
        "drift_ratio{metric}": "Reference minus recent, for accuracy or macro_f1.",
        "drift_active": "1 while the drift alarm is on.",
        "drift_events_total": "Drift alarms raised.",
        "drift_onset_version": "The version at which the latest alarm's trouble likely began.",
        "slice_accuracy_ratio{slice, window}": "Accuracy for a value of --slice-by: recent or all.",
        "slice_labels{slice}": "The number of scored labels with a value of --slice-by.",
        "last_label_timestamp_seconds": "The message time of the last label learned.",
        "vocabulary_features": "Features at or above the minimum count.",
        "seen_features": "Features counted, however rare.",
        "pruned_features_total": "Rare features dropped at the vocabulary cap.",
        "repeats_total": "Labels ignored as repeats.",
        "corrections_total": "Labels that replaced an earlier one.",
        "rejections_total": "Labels that the fold refused, such as a class past the cap.",
        "checkpoint_labels{every}": "Labels learned, rounded down to a multiple of every.",
        "checkpoint_fingerprint{every}": "A hash of the labels and predictions at that point.",
    }
)

OF_ONE_WORKER = _declare(
    {
        "alive": "1 while the loop turns; what /healthz says.",
        "ready": "1 once the worker has caught up with the journal; what /readyz says.",
        "messages_total{outcome}": "Committed: labelled, classified, skipped or dead_letter.",
        "verdicts_total{outcome}": "Verdicts: joined, outdated, or their dead letter's code.",
        "waiting_verdicts": "Verdicts in memory whose tweet is still being looked for.",
        "verdict_wait_seconds": "How long the oldest of those has waited.",
        "verdict_lookup_failing": "1 while Kafka or the disk keeps verdicts from being looked up.",
        "reviews_total{reason}": "Tweets sent to the review topic: unsure or audit.",
        "predictions_total{class}": "Predictions committed, by class.",
        "slice_predictions_total{slice, class}": "The same for each value of --slice-by.",
        "confidence_total": "The sum of the predictions' confidence.",
        "words_total": "Words in the tweets classified.",
        "unknown_words_total": "Those of the words that the model did not know.",
        "prediction_mix_ratio{class, window}": "A class's share of predictions: recent, reference.",
        "prediction_mix_shift_ratio": "The total variation distance between those two mixes.",
        "confidence_ratio{window}": "The predictions' mean confidence: an estimate of accuracy.",
        "unknown_word_ratio{window}": "The share of words that the model did not know.",
        "input_lag_messages": "Messages waiting in this worker's input partitions.",
        "journal_lag_records": "Journal records that this worker has yet to fold.",
        "batch_duration_seconds": "From polling a batch to committing it.",
        "end_to_end_duration_seconds": "From a message's timestamp to its commit.",
        "snapshot_duration_seconds": "Writing a snapshot.",
        "last_snapshot_timestamp_seconds": "When this worker last wrote a snapshot.",
        "snapshot_failures_total": "Snapshots that could not be written.",
        "kafka_failures_total": "Kafka failures after which the clients were replaced.",
        "trouble_seconds{reason}": "How long the worker has been unable to work, or 0.",
        "expired_messages_total": "Input that retention deleted before it was read.",
    }
)

METRICS = OF_THE_MODEL | OF_ONE_WORKER
