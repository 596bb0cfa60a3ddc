import shutil

from allennlp.common import Params

from squad2_plugins import Reader
from tests.cases import DEPOT, ROUTE


def test_project_has_configs_data_and_model(squad2, tmp_path):
    assert squad2("init", tmp_path)[0] == squad2("init", tmp_path)[0] == 0
    assert (tmp_path / ".allennlp_plugins").read_text().strip() == "squad2_plugins.plugin"
    assert (tmp_path / "fixtures/sample/train-v2.0.json").is_file()
    config = Params.from_file(str(tmp_path / "training_configs/drc_char.jsonnet"))
    assert config["model"]["fusion"]["type"] == "deep_residual"
    assert Reader.load(tmp_path / "pretrained").ask(ROUTE, DEPOT).answer == "Alder Bridge"


def test_edited_config_requires_force(squad2, tmp_path):
    (config_path := tmp_path / "training_configs/bidaf.jsonnet").parent.mkdir()
    config_path.write_text("edited")
    status, _, error_output = squad2("init", tmp_path)
    assert status == 2 and "bidaf.jsonnet" in error_output and config_path.read_text() == "edited"
    assert not (tmp_path / "pretrained").exists()
    assert squad2("init", tmp_path, "--force")[0] == 0 and config_path.read_text() != "edited"


def test_rerun_succeeds_after_kill_during_copy(squad2, tmp_path, monkeypatch):
    def copy_partially(source, destination):
        destination.write_text("partial")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", copy_partially)
        patch.setattr("pathlib.Path.unlink", lambda *_, **__: None)  # A killed process does not clean up.
        assert squad2("init", tmp_path)[0] == 130
    (partial_path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert squad2("init", tmp_path)[0] == 0 and not partial_path.exists()
