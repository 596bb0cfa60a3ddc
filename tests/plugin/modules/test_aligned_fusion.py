import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.aligned_fusion import AlignedFusion, SentenceCoverage
from tests.plugin.modules.reference import (
    DIM,
    PASSAGE_INDEX,
    ROWS,
    compute_presence,
    encode_sequence,
    make_pair,
    pool_question,
)


def test_sentence_coverage_matches_equation():
    layer, pair = SentenceCoverage(DIM), make_pair(with_match=True)
    actual = layer(pair, pair.question)
    for row, passage_length, question_length in ROWS:
        q, presence = pair.question[row, :question_length], compute_presence(pair, row, passage_length, question_length)
        g = layer.importance(q)[:, 0].sigmoid()
        g = g / (g.sum() + 1e-3)
        coverages = presence @ g
        for c, p, sentence in zip(coverages, presence, pair.sentences[row], strict=True):
            expected = layer.share(torch.stack([c, c - coverages.max()])) + layer.missing((g * (1 - p)) @ q)
            assert_close(actual[row, sentence > 0], 2 * expected.expand(int(sentence.sum()), -1))


def test_aligned_fusion_matches_equation():
    layer, pair = AlignedFusion(DIM, DIM), make_pair(with_match=True)
    actual = layer(pair)
    coverage = layer.coverage(pair, actual.question)
    for row, passage_length, question_length in ROWS:
        c, q = pair.passage[row, :passage_length], pair.question[row, :question_length]
        match = pair.match.similarity[row, :passage_length, :question_length]
        w_c, w_q = pair.shared_words[PASSAGE_INDEX[row], :passage_length], pair.question_words[row, :question_length]
        s_w = layer.word_key(w_c).relu() @ layer.word_key(w_q).relu().T / DIM**0.5 + match
        s = c @ layer.key(q).T / DIM**0.5 + s_w
        s[1:, 1:] += layer.bigram * match[:-1, :-1]
        q_c = s.softmax(0).T @ c
        comparison = layer.compare(torch.cat([q, q_c, q * q_c], 1)).relu()
        q_prime = encode_sequence(layer.reread, comparison + pair.match.question[row, :question_length])
        g = layer.from_passage(torch.cat([c, c * (s.softmax(1) @ q), c * pool_question(layer.pooling, q_prime)], 1))
        g += s.softmax(1) @ layer.from_question(q_prime) + s_w.softmax(1) @ layer.from_words(torch.cat([w_q, q], 1))
        expected = layer.norm((g + coverage[row, :passage_length]).relu())
        assert_close(actual.passage[row, :passage_length], expected, atol=1e-4, rtol=1e-4)
