import importlib
import subprocess
import sys

import pytest

from squad2_plugins.core.dependencies import MissingDependency

IMPORT_CORE = """
import importlib, pkgutil, sys
import squad2_plugins.core as core
for module in pkgutil.walk_packages(core.__path__, core.__name__ + "."):
    importlib.import_module(module.name)
print(sorted({"torch", "allennlp", "spacy"} & set(sys.modules)))
"""


def test_plugin_import_without_allennlp_shows_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "allennlp", None)
    monkeypatch.delitem(sys.modules, "squad2_plugins.plugin", raising=False)
    with pytest.raises(MissingDependency, match=r"pip install --no-deps allennlp==2\.10\.1"):
        importlib.import_module("squad2_plugins.plugin")


def test_core_loads_neither_torch_nor_allennlp(pytestconfig):
    assert subprocess.check_output([sys.executable, "-c", IMPORT_CORE], cwd=pytestconfig.rootpath, text=True) == "[]\n"
