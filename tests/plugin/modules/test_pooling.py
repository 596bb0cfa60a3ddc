import pytest
import torch
from allennlp.common import Lazy, Params
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Attention
from torch.testing import assert_close

from squad2_plugins.plugin.modules.pooling import QuestionPooling
from tests.plugin.modules.reference import ATTENTION_CONFIGS, DIM, ROWS, make_pair


@pytest.mark.parametrize("config", ATTENTION_CONFIGS, ids=lambda config: config["type"])
def test_pooling_weights_are_softmax_of_configured_attention(config):
    layer, pair = QuestionPooling(DIM, Lazy(Attention, Params(config))), make_pair()
    assert type(layer.attention) is Attention.by_name(config["type"])
    actual = layer(pair.question, pair.question_mask)
    for row, _, length in ROWS:
        question = pair.question[row, :length]
        assert_close(actual[row], torch.softmax(layer.attention(layer.query, question[None])[0], 0) @ question)


@pytest.mark.parametrize(
    "config, message",
    [
        ({"type": "dot_product", "normalize": True}, "normalize"),
        ({"type": "linear", "combination": "x,y,x*y"}, "shape"),
    ],
)
def test_unusable_attention_is_rejected_at_construction(config, message):
    with pytest.raises(ConfigurationError, match=message):
        QuestionPooling(DIM, Lazy(Attention, Params(config)))
