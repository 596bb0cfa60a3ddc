import json

import pytest

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formats import read_questions, stream_questions
from squad2_plugins.core.records import GoldAnswer, Record
from tests.cases import DEPOT, ROUTE

GOLD = GoldAnswer("Alder Bridge", (42, 54))
RECORDS = [Record("a", ROUTE, DEPOT, (GOLD,)), Record("b", "Who drives?", DEPOT, ())]

PARAGRAPH = {
    "context": DEPOT,
    "qas": [
        {"id": "a", "question": ROUTE, "answers": [{"text": "Alder Bridge", "answer_start": 42}]},
        {"id": "b", "question": "Who drives?", "answers": []},
    ],
}
SQUAD = {"data": [{"paragraphs": [PARAGRAPH]}]}
ROWS = [
    {"id": "a", "context": DEPOT, "question": ROUTE, "answers": {"text": ["Alder Bridge"], "answer_start": [42]}},
    {"id": "b", "context": DEPOT, "question": "Who drives?", "answers": {"text": [], "answer_start": []}},
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
MRQA = {
    "context": DEPOT,
    "qas": [
        {"qid": "a", "question": ROUTE, "answers": ["Alder Bridge"], "detected_answers": [{"char_spans": [[42, 53]]}]},
        {"qid": "b", "question": "Who drives?", "answers": [], "detected_answers": []},
    ],
}
SPAN_ANNOTATIONS = [{"result": [{"value": {"start": 42, "end": 54, "labels": ["Answer"]}}]}]
LABEL_STUDIO = [
    {"id": "a", "data": {"text": DEPOT, "question": ROUTE}, "annotations": SPAN_ANNOTATIONS},
    {
        "id": "b",
        "data": {"text": DEPOT, "question": "Who drives?"},
        "annotations": [{"result": []}],
        "predictions": SPAN_ANNOTATIONS,
    },
]
DPR = [
    {"id": "a", "question": ROUTE, "answers": ["Alder Bridge"], "ctxs": [{"text": DEPOT}]},
    {"id": "b", "question": "Who drives?", "answers": [], "ctxs": [{"text": DEPOT}]},
]
SHAPES = {
    "squad.json": SQUAD,
    "squad.json.gz": {"version": "1.1", **SQUAD},
    "one-paragraph.json": {"data": [{"paragraphs": PARAGRAPH}]},
    "articles.json": SQUAD["data"],
    "squad-without-extension": SQUAD,
    "squad-with-bom.json": "\ufeff" + json.dumps(SQUAD),
    "squad-on-one-line.jsonl": [SQUAD],
    "squad-indented.jsonl": json.dumps(SQUAD, indent=2),
    "rows.jsonl": ROWS,
    "ROWS.JSONL.gz": ROWS,
    "rows-from-windows.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)) + "\r\n",
    "rows-as-lines.json": "\n".join(map(json.dumps, ROWS)),
    "rows-under-data.json": {"data": ROWS},
    "rows.json": ROWS,
    "upper-case-keys.json": [{key.upper(): value for key, value in row.items()} for row in ROWS],
    "simpletransformers.json": [PARAGRAPH],
    "simpletransformers.jsonl": [PARAGRAPH],
    "mrqa.jsonl.gz": [{"header": {"dataset": "Buses"}}, MRQA],
    "mrqa-without-header.jsonl.gz": [MRQA],
    "label-studio.json": LABEL_STUDIO,
    "dpr.json": DPR,
    "columns.json": COLUMNS,
    "columns-under-data.json": {"data": COLUMNS},
    "columns-of-paragraphs.json": {key: [value] for key, value in PARAGRAPH.items()},
    "pandas-columns.json": {name: {"5": column[0], "2": column[1]} for name, column in COLUMNS.items()},
    "pandas-index.json": dict(enumerate(ROWS)),
    "pandas-split.json": {"columns": list(COLUMNS), "index": [0, 1], "data": [list(row.values()) for row in ROWS]},
    "serialized-answers.jsonl": [{**row, "answers": repr(row["answers"])} for row in ROWS],
    "serialized-qas.jsonl": [{**PARAGRAPH, "qas": json.dumps(PARAGRAPH["qas"])}],
    "input-lines.jsonl": [{"passage": DEPOT, "questions": PARAGRAPH["qas"]}],
}


@pytest.mark.parametrize("name", SHAPES)
def test_all_schemas_give_equal_records(write_file, name):
    path = write_file(name, SHAPES[name])
    records = read_questions(path).records
    assert records == RECORDS
    assert records[0].context is records[1].context
    assert list(stream_questions(path)) == [Record(record.id, record.question, record.context) for record in RECORDS]


def test_article_title_is_copied_to_records(write_file):
    file = read_questions(
        write_file("q.json", {"data": [{"title": "Buses", "paragraphs": [PARAGRAPH]}, *SQUAD["data"]]})
    )
    assert [record.title for record in file.records] == ["Buses", "Buses", "", ""]


def test_mrqa_keeps_alternative_answers_for_scoring(write_file):
    detected = [{"text": "Alder Bridge", "char_spans": [[42, 53]]}]
    qas = [{"question": ROUTE, "answers": ["Bridge", "Alder Bridge", "the bridge"], "detected_answers": detected}]
    file = read_questions(write_file("q.jsonl", [{"context": DEPOT, "qas": qas}]))
    assert file.records[0].golds == (GOLD, GoldAnswer("Bridge", (48, 54)), GoldAnswer("the bridge"))
    assert file.repaired_ids == file.unaligned_ids == []


@pytest.mark.parametrize("annotations", [[], [{"result": [], "was_cancelled": True}]])
def test_label_studio_task_without_annotation_is_unlabelled(write_file, annotations):
    task = {**LABEL_STUDIO[1], "annotations": annotations}
    assert [record.golds for record in read_questions(write_file("q.json", [LABEL_STUDIO[0], task])).records] == [
        (GOLD,),
        None,
    ]


def test_label_studio_prefers_spans_and_unescapes_newlines(write_file):
    result = [{"value": {"text": ["not sure"]}}, {"value": {"start": 3, "end": 15, "text": "Alder\\nBridge"}}]
    task = {"data": {"text": "At Alder\nBridge.", "question": ROUTE}, "annotations": [{"result": result}]}
    assert read_questions(write_file("q.json", [task])).records[0].golds == (GoldAnswer("Alder\nBridge", (3, 15)),)


def test_dpr_passages_are_concatenated(write_file):
    (record,) = read_questions(
        write_file("q.json", [{**DPR[0], "ctxs": [{"text": "Closed."}, {"text": DEPOT}]}])
    ).records
    assert (record.context, record.golds) == (f"Closed.\n\n{DEPOT}", (GoldAnswer("Alder Bridge", (51, 63)),))


@pytest.mark.parametrize(
    ("text", "char_span", "expected_span"),
    [
        ("cast iron rail", [18, 31], (18, 32)),
        ("the cast-iron rail", [18, 31], (18, 32)),
        ("U.S.", [36, 37], (36, 38)),
        ("copper pipe", [18, 31], None),
        ("crew", [18, 31], (4, 8)),
        ("cast iron rail", [18, 999], None),
    ],
)
def test_mrqa_uses_span_that_resembles_answer_text(write_file, text, char_span, expected_span):
    qas = [{"question": "What?", "detected_answers": [{"text": text, "char_spans": [char_span]}]}]
    path = write_file("q.jsonl", [{"context": "The crew fitted a cast-iron rail in US yards.", "qas": qas}])
    assert read_questions(path).records[0].golds == (GoldAnswer(text, expected_span),)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({**COLUMNS, "id": ["a"]}, 'the column "id" must have the same rows as "context"'),
        ({"context": {"0": DEPOT}, "question": {"1": ROUTE}}, 'the column "question" has no row "0"'),
    ],
)
def test_mismatched_columns_are_rejected(write_file, columns, message):
    with pytest.raises(InputError, match=message):
        read_questions(write_file("q.json", columns))


@pytest.mark.parametrize("depth", [40, 3_000, 30_000])
@pytest.mark.parametrize(
    ("key", "opening", "closing"),
    [
        ("data", '[{"data":', "}]"),
        ("paragraphs", '{"paragraphs":', "}"),
        ("0", '{"0":', "}"),
        *[(key, "[", "]") for key in ("answers", "id", "is_impossible", "context", "detected_answers")],
    ],
)
def test_deep_nesting_raises_input_error(write_file, key, opening, closing, depth):
    row = '"question": "Who?", "context": "Bo.",' if opening == "[" else ""
    with pytest.raises(InputError) as raised:
        read_questions(write_file("q.json", f'{{{row} "{key}": {opening * depth}1{closing * depth}}}'))
    assert len(str(raised.value)) < 600


@pytest.mark.parametrize("key", ["title", "answer_start", "unused"])
def test_deep_nesting_in_optional_field_is_ignored(write_file, key):
    text = f'{{"question": "Who?", "context": "Bo.", "answer": "Bo", "{key}": {"[" * 3000}{"]" * 3000}}}'
    assert read_questions(write_file("q.json", text)).records[0].golds == (GoldAnswer("Bo", (0, 2)),)
