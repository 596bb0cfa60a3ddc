"""Process-wide settings."""

import sys

import pytest
import torch
from allennlp.predictors import Predictor

from squad2_plugins.plugin.process import flush_denormals


def has_denormals():
    return sys.float_info.min / 2 > 0


def test_denormals_are_flushed_until_outermost_block_exits():
    if not torch.set_flush_denormal(False):
        pytest.skip("this CPU cannot flush denormal numbers")
    with pytest.raises(KeyError), flush_denormals():
        with flush_denormals():
            assert not has_denormals()
        assert not has_denormals()
        raise KeyError
    assert has_denormals()


def test_training_and_prediction_leave_callers_arithmetic_unchanged(tiny_config, train, tmp_path):
    train(tiny_config("bidaf"), tmp_path)
    assert has_denormals()
    Predictor.from_path(tmp_path / "model.tar.gz").predict(question="Who built it?", passage="Ada built it.")
    assert has_denormals()
