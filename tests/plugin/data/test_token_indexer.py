import pytest
from allennlp.data import Batch, Instance, Token, Vocabulary
from allennlp.data.fields import TextField
from allennlp.nn.util import get_text_field_mask

from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.plugin.data import WordFeatureIndexer


@pytest.mark.parametrize("feature, field_name", [("vectors", "key"), ("characters", "characters"), ("shapes", "shape")])
def test_token_indexer_contract(feature, field_name):
    indexers = {"words": WordFeatureIndexer(feature, token_min_padding_length=4)}
    fields = [TextField([Token(word) for word in text.split()], indexers) for text in ("Route 12 ends", "Café")]
    batch = Batch([Instance({"text": field}) for field in (*fields, fields[0].empty_field())])
    batch.index_instances(Vocabulary.empty())
    tensors = batch.as_tensor_dict()["text"]
    assert get_text_field_mask(tensors).tolist() == [[index < length for index in range(4)] for length in (3, 1, 0)]
    assert tensors["words"][feature][0, :3].tolist() == tokenize("Route 12 ends").words[field_name].tolist()
