from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from allennlp.common import Params
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from squad2_plugins.plugin.modules import bilstm
from squad2_plugins.plugin.modules.factored_lstm import MIN_FACTORED_BATCH_SIZE
from squad2_plugins.plugin.modules.fusion import Fusion
from squad2_plugins.plugin.modules.pair import Pair
from tests.cases import DEPOT, FERRY, ROUTE
from tests.plugin.modules.reference import BILSTM, DIM, make_mask, make_pair


def build_fusion(name="coattention", **options):
    params = Params({"type": name, "similarity": {"type": "trilinear"}, **options}).duplicate()
    return Fusion.from_params(params, encoding_dim=DIM)


def make_large_pair(passage_lengths):
    question_mask = make_mask(torch.randint(1, 6, (MIN_FACTORED_BATCH_SIZE,)).tolist())
    passage_mask = make_mask(passage_lengths)
    passage, question = torch.randn(*passage_mask.shape, DIM), torch.randn(*question_mask.shape, DIM)
    passage_index = torch.randint(len(passage), (len(question),))
    return Pair(passage, passage, passage_mask, passage_mask[:, None], passage_index, question, question, question_mask)


def spy_on_factored_path():
    return patch.object(bilstm, "run_factored_bilstm", wraps=bilstm.run_factored_bilstm)


@given(
    st.sampled_from([{}, {"name": "integrated_self_attention"}, {"name": "deep_residual", "encoder": BILSTM}]),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.integers(0, 99),
)
def test_factored_path_equals_plain_path(fusion_options, passage_lengths, seed):
    torch.manual_seed(seed)
    fusion, pair = build_fusion(**fusion_options), make_large_pair(passage_lengths)
    encoder, mask = bilstm.PaddedBiLstm(fusion.get_output_dim(), 3, num_layers=2), pair.passage_mask
    with torch.no_grad(), spy_on_factored_path() as spy:
        fused = fusion(pair)
        assert_close(encoder(fused.passage, mask, fused.factors)[mask], encoder(fused.passage, mask)[mask])
    assert spy.call_count == 1


def test_plain_path_runs_with_gradients_or_a_replaced_passage():
    pair = make_large_pair([5, 3])
    fused, encoder = build_fusion()(pair), bilstm.PaddedBiLstm(4 * DIM, 3)
    replaced = replace(fused, passage=2 * fused.passage)
    with spy_on_factored_path() as spy:
        assert encoder(fused.passage, pair.passage_mask, fused.factors).requires_grad
        with torch.no_grad():
            encoder(replaced.passage, pair.passage_mask, replaced.factors)
    assert spy.call_count == 0


def test_passage_with_match_features_has_no_factors():
    assert build_fusion()(make_pair(with_match=True)).factors is None


@pytest.mark.parametrize("config", ["bidaf_char", "self_attention_subsequent"])
def test_large_batch_gives_the_spans_of_single_questions(config, build_model, make_examples):
    model = build_model(config).eval()
    examples = make_examples(*[(ROUTE, DEPOT), ("Who repairs the ferry?", FERRY)] * MIN_FACTORED_BATCH_SIZE)
    with spy_on_factored_path() as spy:
        batch_spans = model.find_spans(examples)
    assert spy.call_count == 1
    for example, spans in zip(examples[:2], batch_spans, strict=False):
        assert spans[0] == pytest.approx(model.find_spans([example])[0][0], abs=1e-4)
