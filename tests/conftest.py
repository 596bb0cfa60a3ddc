"""Fixtures for every test. torch and AllenNLP are imported only by those that need them."""

import json
import logging
import random
import re
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

from tests.cases import CONFIGS, ROOT

SAMPLE = ROOT / "fixtures" / "sample"

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_configure(config):
    """Prevent downloads. allennlp-models calls `nltk.download` at import unless it finds these directories."""
    nltk_data, patch = TemporaryDirectory(), pytest.MonkeyPatch()
    config.add_cleanup(nltk_data.cleanup)
    config.add_cleanup(patch.undo)
    for directory in ("tokenizers/punkt", "corpora/wordnet"):
        Path(nltk_data.name, directory).mkdir(parents=True)
    patch.setenv("NLTK_DATA", nltk_data.name)
    patch.setenv("SQUAD2_DATA", str(SAMPLE))
    patch.setenv("HF_HUB_OFFLINE", "1")
    patch.setenv("ORT_DISABLE_TELEMETRY", "1")


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("no Chromium on PATH; install it to test the pages")
    playwright = pytest.importorskip("playwright.sync_api", reason="install playwright to test the pages")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def reader():
    """The shipped model."""
    from squad2_plugins import Reader

    return Reader.load()


@pytest.fixture
def squad2(capsys):
    """The `squad2` command, in this process: its exit status, standard output and standard error."""
    from squad2_plugins.cli import main

    def squad2(*arguments):
        capsys.readouterr()
        return main(list(map(str, arguments))), *capsys.readouterr()

    return squad2


@pytest.fixture(scope="session")
def sample():
    """The directory that holds train-v2.0.json, dev-v2.0.json and questions.jsonl."""
    return SAMPLE


@pytest.fixture(scope="session")
def make_examples():
    """Examples from `(question, context)` or `(question, context, answer)`, where `""` is no answer."""
    from squad2_plugins.core.features.preprocessing import Preprocessor
    from squad2_plugins.core.records import GoldAnswer, Record
    from squad2_plugins.core.text.windows import WindowConfig

    def make_record(record_id, question, context, answer=None):
        if not answer:
            return Record(record_id, question, context, None if answer is None else ())
        start = context.index(answer)
        return Record(record_id, question, context, (GoldAnswer(answer, (start, start + len(answer))),))

    def make_examples(*cases, **windowing):
        return list(
            Preprocessor(WindowConfig(**windowing))(
                make_record(record_id, *case) for record_id, case in enumerate(cases)
            )
        )

    return make_examples


@pytest.fixture(scope="session")
def make_window_features(make_examples):
    """The window features of the examples that `make_examples` makes."""
    return lambda *cases, **windowing: [
        row for example in make_examples(*cases, **windowing) for row in example.features
    ]


@pytest.fixture(scope="session")
def make_filler_text():
    """`make_filler_text(n)` is a text of about `n` words that answers nothing, in sentences of eight."""

    def make_filler_text(num_words, seed=0):
        generator = random.Random(seed)
        words = ["moss", "grows", "slowly", "under", "old", "walls", "while", "rain", "falls", "over", "quiet", "hills"]
        return " ".join(" ".join(generator.choices(words, k=8)).capitalize() + "." for _ in range(num_words // 8))

    return make_filler_text


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    """A directory with train.json and dev.json, of 24 sample questions each, and glove.txt for their words."""
    directory = tmp_path_factory.mktemp("tiny_data")
    words = set()
    for split in ("train", "dev"):
        articles = json.loads((SAMPLE / f"{split}-v2.0.json").read_text())["data"][:4]
        text = json.dumps({"data": [{**article, "paragraphs": article["paragraphs"][:1]} for article in articles]})
        (directory / f"{split}.json").write_text(text)
        words.update(re.findall(r"\b[a-z]+\b", text))
    generator = random.Random(0)
    lines = (" ".join([word, *(f"{generator.gauss(0, 1):.3f}" for _ in range(12))]) for word in sorted(words))
    (directory / "glove.txt").write_text("\n".join(lines) + "\n")
    return directory


def format_mixin(fields):
    """Jsonnet that merges into what it is added to. A dict with a `type` replaces, and `None` removes."""

    def format_field(key, value):
        if value is None:
            return f"'{key}':: null"
        if isinstance(value, dict) and "type" not in value:
            return f"'{key}'+: {format_mixin(value)}"
        return f"'{key}': {json.dumps(value, default=str)}"

    return "{" + ", ".join(format_field(*item) for item in fields.items()) + "}"


@pytest.fixture(scope="session")
def tiny_config(tiny_data):
    """`Params` of a real config at a small_overrides size, on `tiny_data`. Overrides merge as in `format_mixin`:

    tiny_config("extra/dcn_plus", mixins=["adadelta"], dropout=0, trainer={"num_epochs": 2})
    """
    import _jsonnet
    from allennlp.common import Params

    import squad2_plugins.plugin  # noqa: F401

    small_overrides = {
        "hidden": 8,
        "train_data_path": tiny_data / "train.json",
        "validation_data_path": tiny_data / "dev.json",
        "data_loader": {"batch_size": 12},
        "model": {"embedder": {"token_embedders": {"words": {"pretrained_file": tiny_data / "glove.txt"}}}},
        "trainer": {"num_epochs": 1, "cuda_device": -1},
    }
    evaluate_snippet = cache(_jsonnet.evaluate_snippet)

    def tiny_config(name, mixins=(), **overrides):
        files = [f"{name}.jsonnet", *(f"mixins/{mixin}.libsonnet" for mixin in mixins)]
        parts = [*(f"(import '{file}')" for file in files), format_mixin(small_overrides), format_mixin(overrides)]
        return Params(json.loads(evaluate_snippet(str(CONFIGS / "tiny.jsonnet"), " + ".join(parts))))

    return tiny_config


@contextmanager
def restore_logging():
    """Restore the root logger and the exception hook, which AllenNLP replaces."""
    root = logging.getLogger()
    handlers, level, hook = root.handlers[:], root.level, sys.excepthook
    try:
        yield
    finally:
        for handler in set(root.handlers) - set(handlers):
            handler.close()
        root.handlers[:], sys.excepthook = handlers, hook
        root.setLevel(level)


@pytest.fixture
def allennlp(monkeypatch):
    """The `allennlp` command, in this process."""
    from allennlp.commands import main

    import squad2_plugins.plugin  # noqa: F401

    def allennlp(*arguments):
        monkeypatch.setattr(sys, "argv", ["allennlp", *map(str, arguments)])
        with restore_logging():
            main()

    return allennlp


@pytest.fixture(scope="session")
def train():
    """`train(params, directory, recover=False)` is `allennlp train` in this process, and returns the model."""
    from allennlp.commands.train import train_model

    def train(params, directory, **options):
        with restore_logging():
            return train_model(params.duplicate(), directory, **options)

    return train


@pytest.fixture(scope="session")
def get_archive(tiny_config, train, tmp_path_factory):
    """The model.tar.gz of a `tiny_config` after two steps, in its run's directory. It is shared: don't change it."""

    @cache
    def get_archive(name, cuda_device=-1):
        directory = tmp_path_factory.mktemp(Path(name).name)
        train(tiny_config(name, trainer={"cuda_device": cuda_device}), directory)
        return directory / "model.tar.gz"

    return get_archive
