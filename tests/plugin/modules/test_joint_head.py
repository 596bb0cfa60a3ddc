import torch
from torch.testing import assert_close

from squad2_plugins.plugin.modules.joint_head import JointHead
from squad2_plugins.plugin.modules.pair import Fused
from tests.plugin.modules.reference import DIM, ROWS, compute_presence, encode_sequence, make_pair, pool_question


def test_joint_head_matches_equation():
    head, pair, modelled = JointHead(DIM, DIM), make_pair(with_match=True), torch.randn(3, 7, DIM)
    fused = Fused(None, torch.randn(3, 5, DIM), torch.randn(3, 7, 5))
    actual, verifier = head(pair, fused, modelled), head.verifier
    for row, passage_length, question_length in ROWS:
        m, sentences = modelled[row, :passage_length], pair.sentences[row, :, 1:passage_length]
        q, fused_question = pair.question[row, :question_length], fused.question[row, :question_length]
        pooled_question = pool_question(head.pooling, fused_question)
        start, end = ((m[1:] @ query).softmax(0) for query in head.probes(pooled_question).chunk(2))
        assert_close(actual.start[row, 1:passage_length].exp(), start)
        assert_close(actual.end[row, 1:passage_length].exp(), end)

        answer_sentence = sentences @ start
        previous_sentence = torch.stack([answer_sentence[1], torch.tensor(0.0)])
        prior = torch.cat([torch.zeros(1), (answer_sentence + 0.1 * previous_sentence) @ sentences]) + 0.003
        weights = (fused.similarity[row, :passage_length, :question_length].T + prior.log()).softmax(1)
        attended = weights @ pair.passage[row, :passage_length]
        comparison = verifier.compare(torch.cat([fused_question, q * attended, q - attended, attended, weights @ m], 1))
        presence = compute_presence(pair, row, passage_length, question_length)
        presence_features = verifier.presence(presence.T @ torch.stack([answer_sentence, previous_sentence], 1))
        verifier_output = encode_sequence(verifier.encoder, comparison.relu() + presence_features).amax(0)
        null_features = torch.cat([pooled_question, start @ m[1:], end @ m[1:], m.amax(0), verifier_output])
        assert_close(actual.start[row, 0] + actual.end[row, 0], head.null(null_features)[0])
