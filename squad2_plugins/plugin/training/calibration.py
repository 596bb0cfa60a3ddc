"""Fitting a model's no-answer calibration to its validation files."""

import logging
import sys
from collections.abc import Mapping, Sequence

from squad2_plugins.core.evaluation.calibration import (
    EvaluationSample,
    EvaluationSource,
    compute_metrics,
    fit_calibration,
    group_by_source,
)
from squad2_plugins.core.evaluation.mismatched import (
    are_off_topic_pairs,
    describe_mismatched_records,
    make_mismatched_records,
)
from squad2_plugins.core.features.preprocessing import Example
from squad2_plugins.plugin.data.loader import PassageLoader
from squad2_plugins.plugin.models.reader_model import ReaderModel

logger = logging.getLogger(__name__)


def make_mismatched_examples(
    data_loader: PassageLoader, print_summary: bool = True
) -> dict[EvaluationSource, list[Example]]:
    """Return the mismatched pairs that calibration needs for each validation source, if any."""
    examples_by_source = {}
    for source, examples in data_loader.examples_by_source.items():
        records = make_mismatched_records([example.record for example in examples])
        if records and print_summary:
            subject = f"source '{source.name}'" if source.name else "data"
            print(
                f"The validation {subject} has too few unanswerable questions to fit the threshold, so calibration "
                f"added {len(records)} mismatched pairs: {describe_mismatched_records(records)}",
                file=sys.stderr,
            )
        examples_by_source[source] = list(data_loader.reader.preprocess(records))
    return examples_by_source


def calibrate_model(model: ReaderModel, mismatched_examples: Mapping[EvaluationSource, Sequence[Example]]) -> None:
    """Fit and store the calibration of `model`, which is in eval mode and has just been validated."""
    samples = model.latest_samples
    mismatched_samples = [
        EvaluationSample.from_spans(example.record, spans, source)
        for source, examples in mismatched_examples.items()
        for example, spans in zip(examples, model.find_spans(examples), strict=True)
    ]
    if not mismatched_samples and all(sample.answered_metrics.answerable for sample in samples):
        logger.warning("Keeping the current calibration: the validation data yields no unanswerable question")
        return
    is_off_topic = are_off_topic_pairs(example.record for group in mismatched_examples.values() for example in group)
    calibration = fit_calibration(samples, mismatched_samples=mismatched_samples, pairs_are_off_topic=is_off_topic)
    model.store_calibration(calibration)
    metrics = compute_metrics(samples, calibration)
    logger.info(
        "Calibrated on the validation data: threshold %.3f, F1 %.2f, ECE %.3f",
        calibration.threshold,
        metrics["f1"],
        metrics["ece"],
    )
    mismatched_by_source = group_by_source(mismatched_samples)
    for source in mismatched_examples:
        if source.name:
            pairs = mismatched_by_source.get(source, [])
            logger.info(
                "Source '%s': F1 %.2f, ECE %.3f, %d of %d mismatched pairs answered",
                source.name,
                metrics[f"{source.name}/f1"],
                metrics[f"{source.name}/ece"],
                sum(not calibration.should_abstain(sample.best) for sample in pairs),
                len(pairs),
            )
