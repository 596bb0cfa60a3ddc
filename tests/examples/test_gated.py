import re

from squad2_plugins import Reader
from tests.cases import DEPOT, ROOT, ROUTE

PACKAGE_OPTIONS = ["--include-package", "examples.gated"]


def test_variant_trains_exports_and_answers(tiny_config, allennlp, squad2, tmp_path):
    tiny_config("../examples/gated/gated").to_file(config := tmp_path / "config.json")
    allennlp("train", config, "-s", tmp_path / "run", *PACKAGE_OPTIONS)
    assert squad2("export", tmp_path / "run/model.tar.gz", tmp_path / "model", *PACKAGE_OPTIONS)[0] == 0
    answer = Reader.load(tmp_path / "model").ask(ROUTE, DEPOT, no_answer_threshold=1)
    assert answer.answer == DEPOT[answer.start : answer.end] != ""


def test_documented_code_equals_example_files():
    page = (ROOT / "docs/adding-a-variant.md").read_text()
    for language, name in (("python", "__init__.py"), ("jsonnet", "gated.jsonnet")):
        assert (
            re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)[0] in (ROOT / "examples/gated" / name).read_text()
        )
