import json

import pytest

from squad2_plugins.analysis import Prediction
from squad2_plugins.core.records import GoldAnswer, Record


@pytest.fixture(scope="session")
def records():
    """Twelve passages, each with two answerable questions and an unanswerable one."""
    all_records = []
    for route in range(10, 22):
        context = f"The depot opens at 6 am. Route {route} ends at Alder Bridge."
        all_records += [
            Record(f"{route}-end", f"Where does route {route} end?", context, (GoldAnswer("Alder Bridge", (42, 54)),)),
            Record(f"{route}-open", "When does the depot open?", context, (GoldAnswer("6 am", (19, 23)),)),
            Record(f"{route}-driver", f"Who drives route {route}?", context, ()),
        ]
    return all_records


@pytest.fixture(scope="session")
def systems(records):
    """`weak` gives a partial span, a false abstention and a false answer on each passage. `strong` is always exact."""
    weak_answers = {"end": "Bridge", "open": "", "driver": "depot"}
    return {
        "weak": [Prediction(record.id, weak_answers[record.id.split("-")[1]]) for record in records],
        "strong": [
            Prediction(record.id, record.golds[0].text, score=0.9, no_answer_probability=0.1)
            if record.golds
            else Prediction(record.id, "", score=0.8, no_answer_probability=0.8, best_candidate="depot")
            for record in records
        ],
    }


@pytest.fixture
def working_directory(tmp_path, monkeypatch, records, systems):
    """The current directory, with gold.jsonl, weak.json in the official format, and strong.jsonl."""
    gold_rows = [
        {
            "id": record.id,
            "question": record.question,
            "context": record.context,
            "answers": [gold.text for gold in record.golds],
        }
        for record in records
    ]
    strong_rows = [{"id": prediction.id, "answer": prediction.answer} for prediction in systems["strong"]]
    weak_answers = {prediction.id: prediction.answer for prediction in systems["weak"]}
    for name, rows in {"gold.jsonl": gold_rows, "strong.jsonl": strong_rows, "weak.json": [weak_answers]}.items():
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    monkeypatch.chdir(tmp_path)
    return tmp_path
