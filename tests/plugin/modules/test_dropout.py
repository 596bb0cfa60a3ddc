import torch

from squad2_plugins.plugin.modules.dropout import SequenceDropout


def test_sequence_dropout_samples_one_mask_per_sequence():
    outputs = SequenceDropout(0.5)(torch.ones(4, 6, 50))
    assert (outputs == outputs[:, :1]).all() and set(outputs.unique().tolist()) == {0, 2}
    assert (outputs[0] != outputs[1]).any()
