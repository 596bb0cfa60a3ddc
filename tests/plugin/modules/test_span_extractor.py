import pytest
import torch
from allennlp.common import Params
from allennlp.modules.span_extractors import SpanExtractor
from torch.testing import assert_close

from squad2_plugins.plugin.modules.span_extractor import BoundaryScores, SpanScorer
from tests.plugin.modules.reference import DIM, PASSAGE_LENGTHS, make_mask


@pytest.mark.parametrize("leading_dims", [(), (2,), (2, 3)])
@pytest.mark.parametrize("input_dim", [2, 6])
def test_span_extractor_contract(leading_dims, input_dim):
    extractor, spans, half = BoundaryScores(input_dim), [(0, 0), (1, 3), (4, 4)], input_dim // 2
    sequence = torch.randn(*leading_dims, 5, extractor.get_input_dim())
    expected = torch.stack([torch.cat([sequence[..., i, :half], sequence[..., j, half:]], -1) for i, j in spans], -2)
    assert expected.size(-1) == extractor.get_output_dim()
    assert_close(extractor(sequence, torch.tensor(spans).expand(*leading_dims, 3, 2)), expected)

    padded_spans = torch.tensor([*spans, (-1, -1)]).expand(*leading_dims, 4, 2)
    sequence_mask = torch.ones(*leading_dims, 5, dtype=torch.bool)
    actual = extractor(sequence, padded_spans, sequence_mask, padded_spans[..., 0] >= 0)
    assert_close(actual, torch.nn.functional.pad(expected, (0, 0, 0, 1)))


@pytest.mark.parametrize("name", ["endpoint", "self_attentive", "bidirectional_endpoint"])
def test_span_scorer_equals_scoring_each_unpadded_span(name):
    scorer = SpanScorer(DIM, SpanExtractor.from_params(Params({"type": name}), input_dim=4), 3)
    passage = torch.randn(2, 7, DIM)
    actual = scorer(passage, make_mask(PASSAGE_LENGTHS))
    for row, length in enumerate(PASSAGE_LENGTHS):
        sequence = torch.nn.functional.pad(scorer.projection(passage[row, None, :length]), (0, 0, 0, 1))
        for start in range(1, length):
            for end in range(start, min(start + 3, length)):
                expected = scorer.feedforward(scorer.extractor(sequence, torch.tensor([[[start, end]]])))
                assert_close(actual[row, start, end - start], expected.squeeze())
