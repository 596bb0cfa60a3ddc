"""Fit the weights by which a collection ranks sentences and abstains, and write documents/ranking_weights.py.

    python benchmarks/fit_ranking.py DOCUMENTS dev-v2.0.json --verifier DIR

DOCUMENTS comes from gather_documents.py, and DIR is an export of deepset/tinyroberta-squad2. Without --verifier, that
stage keeps its weights. The fit uses the `tune` and `extra` questions, and a sample from half of the dev articles.
Run it again when the shipped model or its threshold changes.
"""

import argparse
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from collection_data import is_correct, prepare_squad_collection, read_model_labelled_questions
from scipy.optimize import minimize
from scipy.special import expit, logit

from squad2_plugins import Reader
from squad2_plugins.documents import ranking_weights
from squad2_plugins.documents.collection import Collection
from squad2_plugins.documents.ranking import SentenceRanking, Stage
from squad2_plugins.documents.ranking_weights import WEIGHTS
from squad2_plugins.runtime.search import RETRIEVED_PASSAGES, ReadFunction, read_passages

MATCH_FEATURES = """passage_score passage_score_gap passage_coverage passage_bigrams context_coverage sentence_coverage
    opening_coverage file_coverage heading_coverage heading_precision rarity_coverage word_coverage word_bigrams has_cue
    log_length is_code is_table_row introduces_block""".split()  # noqa: SIM905
DECISION_FEATURES = """intercept passage_coverage passage_bigrams context_coverage rarity_coverage unindexed_share
    heading_precision log_term_count log_passage_count rank_probability is_fact fact_log_odds""".split()  # noqa: SIM905
SQUAD_QUESTIONS = 1600
SQUAD_VERIFIED_QUESTIONS = 200
RANKER_SAMPLE_WEIGHTS = {"collection": 1.0, "file": 0.3, "squad": 0.4}
CLASSIFIER_SAMPLE_WEIGHTS = {"collection": 1.0, "file": 0.5, "squad": 0.05}
FALSE_ANSWER_RATE = 0.1
"""The share of unanswerable model-labelled questions that are answered at the shipped model's threshold."""


@dataclass
class Sample:
    source: str
    ranking: SentenceRanking
    answers: list[str]
    file: str | None

    def is_sentence_correct(self, index: int) -> bool:
        # With no probabilities, the extent is the sentence's own, and is not joined to a likely neighbor's.
        ranking = copy(self.ranking)
        ranking.probabilities = np.zeros_like(ranking.probabilities)
        sentence, extent = ranking.sentences[index], ranking.get_extent(index)
        hit = self.ranking.retrieval.hits[sentence.hit_index]
        texts = (extent.passage.text[extent.start : extent.end], hit.passage.text[sentence.start : sentence.end])
        if self.source == "squad" and self.ranking.stage != "match":  # Scored by F1, so a whole sentence is wrong.
            texts = texts[:1]
        return hit.file.name.endswith(self.file or "") and any(is_correct(text, self.answers) for text in texts)

    def is_answer_correct(self) -> bool:
        passage, start, end = self.ranking.get_extent(self.ranking.order[0])
        return is_correct(passage.text[start:end], self.answers)


def build_sample(source: str, collection: Collection, question: str, answers: list[str], file: str | None) -> Sample:
    retrieval = collection.retrieve_passages(question, RETRIEVED_PASSAGES)
    return Sample(source, SentenceRanking(question, retrieval), answers, file)


def collect_samples(documents_directory: Path, dev_path: Path) -> list[Sample]:
    samples = []
    collection = Collection.from_paths([documents_directory])
    load_file = cache(Collection.from_paths)
    for _, _, question, answers, file in read_model_labelled_questions("tune", "extra"):
        samples.append(build_sample("collection", collection, question, answers, file))
        # The same question about its own or its likeliest file, so that the weights also suit small collections.
        path = str(documents_directory / file) if file else samples[-1].ranking.retrieval.hits[0].file.name
        samples.append(build_sample("file", load_file(path), question, answers, file))
    with TemporaryDirectory() as directory:
        records = prepare_squad_collection(dev_path, Path(directory))["tune"][:SQUAD_QUESTIONS]
        collection = Collection.from_paths([directory])
        for record in records:
            answers = [gold.text for gold in record.golds]
            samples.append(build_sample("squad", collection, record.question, answers, f"{record.title}.txt"))
    return samples


def minimize_loss(compute_loss: Callable, names: Sequence[str], l2_penalty: float) -> dict[str, float]:
    def compute_penalized_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = compute_loss(weights)
        penalties = l2_penalty * (np.array(names) != "intercept")
        return loss + penalties @ weights**2, gradient + 2 * penalties * weights

    weights = minimize(compute_penalized_loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def fit_ranker(samples: Sequence[Sample], names: Sequence[str]) -> dict[str, float]:
    """Maximize the softmax probability of each question's correct sentences."""
    matrices, label_lists, sample_weights = [], [], []
    for sample in samples:
        order = sample.ranking.order
        if sample.answers and any(sentence_labels := list(map(sample.is_sentence_correct, order))):
            matrices.append(np.array([sample.ranking.features[name][order] for name in names]).T)
            label_lists.append(sentence_labels)
            sample_weights.append(RANKER_SAMPLE_WEIGHTS[sample.source])
    features, labels = np.concatenate(matrices), np.concatenate(label_lists)
    groups = np.repeat(np.arange(len(matrices)), list(map(len, matrices)))

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(features @ weights)
        totals, correct_totals = np.bincount(groups, odds), np.bincount(groups, odds * labels)
        residuals = odds / totals[groups] - odds * labels / correct_totals[groups]
        return np.log(totals / correct_totals) @ sample_weights, np.take(sample_weights, groups) * residuals @ features

    return minimize_loss(compute_loss, names, l2_penalty=0.1)


def fit_classifier(samples: Sequence[Sample], names: Sequence[str], labels: Sequence[bool]) -> dict[str, float]:
    rows = [sample.ranking.get_decision_features(sample.ranking.order[0]) for sample in samples]
    features = np.array([[row[name] for name in names] for row in rows])
    sample_weights = np.array([CLASSIFIER_SAMPLE_WEIGHTS[sample.source] for sample in samples])

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = features @ weights
        losses = np.logaddexp(0, log_odds) - log_odds * labels
        return sample_weights @ losses, (sample_weights * (expit(log_odds) - labels)) @ features

    return minimize_loss(compute_loss, names, l2_penalty=0.15)


def fit_rankers(samples: Sequence[Sample], names: Sequence[str]) -> None:
    for model_name in sorted({sample.ranking.model_name for sample in samples}):
        WEIGHTS[model_name] = fit_ranker(
            [sample for sample in samples if sample.ranking.model_name == model_name], names
        )
    for sample in samples:
        sample.ranking.update_scores()


def fit_stage(samples: Sequence[Sample], stage: Stage, read: ReadFunction, threshold: float) -> None:
    reader_features = [f"{stage}_{name}" for name in ("span_log_score", "log_odds", "best_span_score")]
    for sample in samples:
        read_passages(sample.ranking, stage, read)
    fit_rankers(samples, ["match_score" if stage == "read" else "read_score", *reader_features])
    names = [*DECISION_FEATURES, *dict.fromkeys(["read_span_log_score", "read_log_odds", *reader_features[:2]])]
    WEIGHTS[f"{stage}_correct"] = fit_classifier(samples, names, [sample.is_answer_correct() for sample in samples])
    weights = WEIGHTS[f"{stage}_answerable"] = fit_classifier(
        samples, names, [bool(sample.answers) for sample in samples]
    )
    # The intercept depends on the share of unanswerable questions, which is arbitrary, so the operating point sets it.
    unanswerable = [sample for sample in samples if sample.source == "collection" and not sample.answers]
    cutoff = np.quantile([sample.ranking.compute_fitted_log_odds() for sample in unanswerable], 1 - FALSE_ANSWER_RATE)
    weights["intercept"] = round(weights["intercept"] - float(cutoff + logit(threshold)), 3)
    for source in ("collection", "file", "squad"):
        results = {True: [], False: []}
        for sample in samples:
            if sample.source == source:
                is_answered = sample.ranking.compute_no_answer_probability() <= threshold
                results[bool(sample.answers)].append(is_answered and (not sample.answers or sample.is_answer_correct()))
        print(f"{stage}, {source}: {np.mean(results[True]):.1%} correct, {np.mean(results[False]):.1%} false answers")


def build_read_function(reader: Reader) -> ReadFunction:
    """Cache the answers, because a question meets the same passages in the collection and in its own file."""
    ask = cache(reader.ask)
    return lambda records, top_k: [ask(record.question, record.context, top_k=top_k) for record in records]


def write_weights() -> None:
    lines = [
        '"""The weights of the models in ranking.py, as written by benchmarks/fit_ranking.py."""',
        "",
        "WEIGHTS = {",
    ]
    for model_name, weights in sorted(WEIGHTS.items()):
        lines += [
            f'    "{model_name}": {{',
            *(f'        "{name}": {weight},' for name, weight in weights.items()),
            "    },",
        ]
    Path(ranking_weights.__file__).write_text("\n".join([*lines, "}", ""]), encoding="utf-8")


def select_verified_samples(samples: list[Sample]) -> list[Sample]:
    squad_samples = [sample for sample in samples if sample.source == "squad"][:SQUAD_VERIFIED_QUESTIONS]
    return [sample for sample in samples if sample.source != "squad"] + squad_samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--verifier", metavar="DIR")
    arguments = parser.parse_args()
    reader = Reader.load()
    samples = collect_samples(arguments.documents, arguments.dev)
    fit_rankers(samples, MATCH_FEATURES)
    fit_stage(samples, "read", build_read_function(reader), reader.threshold)
    if arguments.verifier:
        verifier = Reader.load(arguments.verifier)
        fit_stage(select_verified_samples(samples), "verify", build_read_function(verifier), reader.threshold)
    write_weights()


if __name__ == "__main__":
    main()
