"""Print each token's contribution to an answer or an abstention, by integrated gradients.

python examples/interpret.py "Who designed the tower?" "The tower was designed by Isobel Rennick in 1871."
"""

import argparse

from allennlp.interpret.saliency_interpreters import IntegratedGradient
from allennlp.predictors import Predictor

import squad2_plugins.plugin  # noqa: F401
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("context")
    parser.add_argument("--archive", default=str(PRETRAINED_DIRECTORY))
    arguments = parser.parse_args()

    predictor = Predictor.from_path(arguments.archive, import_plugins=False)
    inputs = {"question": arguments.question, "context": arguments.context}
    print(f"answer: {predictor.predict_json(inputs)['answer'] or '(none)'}")
    saliency = IntegratedGradient(predictor).saliency_interpret_from_json(inputs)["instance_1"]
    for key, tokens in predictor.interpreted_tokens(inputs)["instance_1"].items():
        print(f"\n{'question' if key == 'grad_input_1' else 'passage'}")
        for token, weight in zip(tokens, saliency[key], strict=True):
            print(f"  {token:>20} {weight:4.0%} {'#' * round(60 * weight)}")


if __name__ == "__main__":
    main()
