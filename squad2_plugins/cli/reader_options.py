"""The model options that the answering commands share, and loading of the `Reader` that they configure."""

import argparse

from squad2_plugins.core.process import disable_malloc_trim
from squad2_plugins.runtime.reader import Reader


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model", metavar="DIR", help="a model directory from `squad2 export` (default: the shipped model)"
    )
    group.add_argument(
        "--verifier",
        metavar="DIR",
        help="an exported transformer that rereads the best sentences when the model is unsure: more accurate, slower",
    )
    group.add_argument(
        "--no-answer-threshold",
        "--threshold",
        type=float,
        metavar="P",
        help="abstain when no_answer_probability is above P; 1 always answers (default: the model's threshold)",
    )
    group.add_argument("--top-k", type=int, metavar="K", help="candidates per question (default: 3)")
    group.add_argument("--max-answer-length", type=int, metavar="N", help="in tokens (default: the model's limit)")
    group.add_argument("--threads", type=int, metavar="N", help="default: the CPU count")


def load_reader(arguments: argparse.Namespace) -> Reader:
    disable_malloc_trim()
    return Reader.load(
        arguments.model,
        arguments.verifier,
        threads=arguments.threads,
        no_answer_threshold=arguments.no_answer_threshold,
        top_k=arguments.top_k,
        max_answer_length=arguments.max_answer_length,
    )
