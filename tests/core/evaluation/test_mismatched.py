from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.core.evaluation.mismatched import (
    are_off_topic_pairs,
    make_mismatched_records,
    pair_with_other_contexts,
)
from squad2_plugins.core.evaluation.off_topic import CALIBRATION_PASSAGES
from squad2_plugins.core.records import GoldAnswer, Record
from tests.cases import DEPOT, ROUTE


def make_record(route, stop):
    return Record(route, f"Where does route {route} end?", f"Route {route} ends at {stop}.", (GoldAnswer(stop),))


@given(st.lists(st.builds(make_record, st.integers(1, 9), st.sampled_from(["Alder", "Elm", "Oak"])), max_size=12))
def test_pairs_are_distinct_unanswerable_and_deterministic(records):
    mismatched = pair_with_other_contexts(records, 20)
    pairs = {(record.question, record.context) for record in mismatched}
    assert len(pairs) == len(mismatched) <= 20
    assert not pairs & {(record.question, record.context) for record in records}
    assert all(record.golds == () for record in mismatched)
    assert not are_off_topic_pairs(mismatched)
    assert mismatched == pair_with_other_contexts(records, 20)


def test_context_that_contains_gold_is_skipped():
    mismatched = make_mismatched_records([make_record(1, "Elm"), make_record(2, "Elm"), make_record(3, "Oak")])
    assert {(record.id, record.context[6]) for record in mismatched} == {(1, "3"), (2, "3"), (3, "1"), (3, "2")}


def test_single_context_is_split_in_half():
    [record] = make_mismatched_records([Record(1, ROUTE, DEPOT, (GoldAnswer("Alder Bridge"),))])
    assert record.context == "The depot opens at 6 am. "


def test_file_with_enough_unanswerable_questions_gets_no_pairs():
    assert make_mismatched_records([make_record(1, "Elm"), make_record(2, "Oak"), Record(3, "Why?", DEPOT, ())]) == []


@given(st.integers(2, 40), st.integers(0, 1))
def test_generic_questions_are_paired_with_off_topic_text(invoice_count, specific_count):
    records = [
        Record(
            number, "What is the total?" if number % 2 else "what is the total", f"Due: ${number}", (GoldAnswer("$"),)
        )
        for number in range(invoice_count)
    ] + [make_record(1, "Elm")] * specific_count
    mismatched = make_mismatched_records(records)
    assert len({(record.question, record.context) for record in mismatched}) == len(mismatched) > 20
    assert all(record.golds == () for record in mismatched) and are_off_topic_pairs(mismatched)
    assert {
        (record.question in CALIBRATION_PASSAGES, record.context in CALIBRATION_PASSAGES.values())
        for record in mismatched
    } == {(True, False), (False, True)}
