import re
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent

RUNTIME = [
    "docutils",
    "fastapi",
    "jinja2",
    "lxml",
    "markdown-it-py",
    "matplotlib",
    "numpy>=2",
    "onnxruntime",
    "openpyxl>=3.1.5,<3.2",  # core.formats.workbooks subclasses its private worksheet parser.
    "platformdirs",
    "pyarrow",
    "pydantic>=2",
    "pypdfium2",
    "PyStemmer>=3.0,<4",  # The shipped model's match features depend on these stems.
    "python-docx",
    "regex",
    "starlette",
    "tabulate",
    "tokenizers>=0.21,<0.22",  # The range that AllenNLP's transformers allows. Version 1 has another API.
    "tqdm",
    "uvicorn>=0.59",  # runtime.service.server extends its HTTP protocol class.
    "w3lib",
    "xxhash>=2",
]

# AllenNLP 2.10.1 pins torch < 1.13, so it is installed with --no-deps, over what it and allennlp-models really import.
TRAIN = [
    "base58",
    "cached-path>=1.6",
    "conllu",
    "dill",
    "fairscale>=0.4.13",
    "ftfy",
    "h5py",
    "huggingface-hub<1",
    "jsonnet",
    "lmdb",
    "more-itertools",
    "nltk",
    "onnx",
    "onnx-ir",
    "onnxscript",
    "py-rouge",
    "pytest",
    "scikit-learn",
    "scipy",
    "sentencepiece",
    "setuptools<80",  # py-rouge imports pkg_resources.
    "spacy>=3.8,<4",
    "tensorboardX",
    "termcolor",
    "torch>=2.11,<2.17",  # AllenNLP's trainer calls the deprecated torch.cuda.amp.autocast, which 2.16 still has.
    "torchvision",
    "transformers>=4.49,<4.50",  # 4.50 drops a class that AllenNLP imports.
    "word2number",
]


class BuildWithStarter(build_py):
    """Copies the files that `squad2 init` writes into the package."""

    def run(self) -> None:
        super().run()
        starter = Path(self.build_lib) / "squad2_plugins" / "starter"
        shutil.rmtree(starter, ignore_errors=True)
        for name in ("training_configs", "fixtures/sample"):
            shutil.copytree(ROOT / name, starter / name)
        shutil.copy(ROOT / ".allennlp_plugins", starter)


setup(
    name="squad2_plugins",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "squad2_plugins/__init__.py").read_text(encoding="utf-8"))[0],
    description="Extractive question answering that knows when there is no answer, as an AllenNLP plugin",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.14",
    packages=find_packages(include=["squad2_plugins", "squad2_plugins.*"]),
    package_data={"squad2_plugins": ["py.typed", "pretrained/*", "pretrained/*/*", "*/templates/*", "*/*/static/*"]},
    install_requires=RUNTIME,
    extras_require={
        "train": TRAIN,
        "ray": ["ray[data]"],
        "test": [
            "httpx",
            "hypothesis",
            "jsonschema",
            "mypy",
            "playwright",
            "psutil",
            "pytest",
            "pytest-xdist",
            "ruff",
            "types-regex",
            "types-tabulate",
        ],
    },
    entry_points={"console_scripts": ["squad2 = squad2_plugins.cli:main"]},
    cmdclass={"build_py": BuildWithStarter},
)
