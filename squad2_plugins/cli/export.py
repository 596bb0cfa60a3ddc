"""`squad2 export`: convert an AllenNLP archive or a Hugging Face checkpoint to a model directory."""

import argparse

from squad2_plugins.cli.terminal import print_to_stderr, print_to_stdout
from squad2_plugins.core.overwrite import FORCE_HELP
from squad2_plugins.export.archive import MAX_INT8_COST, export_archive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "archive",
        metavar="ARCHIVE",
        help="a model.tar.gz, an unpacked archive, or the name or directory of a Hugging Face extractive checkpoint",
    )
    parser.add_argument(
        "destination",
        metavar="DIR",
        help="a new or empty directory, or an unpacked ARCHIVE's own directory",
    )
    parser.add_argument(
        "--int8",
        metavar="FILE",
        help=f"use 8-bit weights if they cost under {MAX_INT8_COST} F1 on this labelled file. They are faster, "
        "but a word-level model's scores then depend slightly on the other questions in a batch",
    )
    parser.add_argument(
        "--include-package",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="a package that registers custom layers; may be repeated",
    )
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)


def run(arguments: argparse.Namespace) -> None:
    manifest, f1 = export_archive(
        arguments.archive,
        arguments.destination,
        int8_if_close_on=arguments.int8,
        packages=arguments.include_package,
        force=arguments.force,
    )
    print_to_stdout("The float32 network gives PyTorch's scores.")
    if f1:
        comparison = "under" if manifest.weights == "int8" else "not under"
        print_to_stdout(
            f"F1 on {arguments.int8} is {f1['float32']:.2f} in float32 and {f1['int8']:.2f} in int8: "
            f"the cost is {comparison} {MAX_INT8_COST}."
        )
    print_to_stdout(f"Wrote {arguments.destination}, with {manifest.weights} weights.")
    if not manifest.can_abstain and manifest.decision.threshold == 1:
        print_to_stderr(
            "warning: this model was not trained to abstain, so it answers every question. "
            f"To fit a threshold: squad2 calibrate {arguments.destination} FILE -o NEW"
        )
