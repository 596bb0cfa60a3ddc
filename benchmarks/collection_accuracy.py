"""Accuracy on collections: the model-labelled questions, and CS224N dev as one collection.

    python benchmarks/collection_accuracy.py DOCUMENTS [--verifier DIR] [--baseline DIR] [--dev dev-v2.0.json]

DOCUMENTS comes from gather_documents.py. The questions are the halves that fit_ranking.py does not see.
--baseline names a model that reads the five best passages by plain BM25, and gives its most confident answer.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
from collection_data import is_correct, prepare_squad_collection, read_model_labelled_questions

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.metrics import compute_answer_metrics
from squad2_plugins.core.text.tokenizer import tokenize_question
from squad2_plugins.documents.collection import Collection

BASELINE_PASSAGES = 5


def answer_with_reader(reader: Reader, collection: Collection, question: str) -> str:
    return reader.ask(question, collection).answer


def answer_with_baseline(reader: Reader, collection: Collection, question: str) -> str:
    snapshot = collection.retrieve_passages(question, 1).snapshot
    scores = snapshot.index.score_terms(snapshot.index.build_query(tokenize_question(question)))
    passages = map(snapshot.get_passage, np.argsort(-scores)[:BASELINE_PASSAGES])
    answers = reader.ask_many((question, passage.get_context() + passage.text) for passage in passages)
    return max(answers, key=lambda answer: answer.score if answer.answer else -1).answer


def report_model_labelled(name: str, answer_question: Callable[[str], str]) -> None:
    results, lengths, false_answers = defaultdict(list), [], []
    for question in read_model_labelled_questions("test"):
        answer = answer_question(question.question)
        if not question.answers:
            false_answers.append(bool(answer))
            continue
        for kind in ("all", question.kind):
            results[kind].append(is_correct(answer, question.answers))
        lengths += [len(answer.split())] * bool(answer)
    print(f"{name}: {mean(results['all']):.1%} of answerable questions correct")
    print("  " + ", ".join(f"{kind} {sum(values)}/{len(values)}" for kind, values in results.items()))
    print(f"  unanswerable questions answered: {sum(false_answers)}/{len(false_answers)}")
    print(f"  words per answer: median {median(lengths):.0f}, mean {mean(lengths):.0f}", flush=True)


def report_squad(name: str, reader: Reader, dev_path: Path, limit: int | None) -> None:
    with TemporaryDirectory() as directory:
        records = [record for record in prepare_squad_collection(dev_path, Path(directory))["test"] if record.golds]
        records, collection = records[:limit], Collection.from_paths([directory])
        own_answers = reader.answer_records(records, no_answer_threshold=1)
        collection_answers = (reader.ask(record.question, collection, no_answer_threshold=1) for record in records)
        own_f1, collection_f1 = (
            100
            * mean(
                compute_answer_metrics(answer.answer, [gold.text for gold in record.golds]).f1
                for record, answer in zip(records, answers, strict=True)
            )
            for answers in (own_answers, collection_answers)
        )
    print(
        f"{name}, {len(records):,} answerable CS224N dev questions: F1 {own_f1:.1f} on the own paragraph, "
        f"{collection_f1:.1f} on the collection, {own_f1 - collection_f1:.1f} lost",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("--verifier", metavar="DIR")
    parser.add_argument("--baseline", metavar="DIR")
    parser.add_argument("--dev", type=Path, metavar="FILE")
    parser.add_argument("--limit", type=int, metavar="N", help="the number of dev questions (default: all)")
    arguments = parser.parse_args()
    collection, reader = Collection.from_paths([arguments.documents]), Reader.load()
    report_model_labelled("Shipped model", partial(answer_with_reader, reader, collection))
    if arguments.dev:
        report_squad("Shipped model", reader, arguments.dev, arguments.limit)
    if arguments.verifier:
        verified_reader = Reader.load(verifier=arguments.verifier)
        report_model_labelled("With the verifier", partial(answer_with_reader, verified_reader, collection))
    if arguments.baseline:
        report_model_labelled("Baseline", partial(answer_with_baseline, Reader.load(arguments.baseline), collection))


if __name__ == "__main__":
    main()
