// Subsequent self-attention as described in the text of its study, without the last block.
(import '../self_attention_subsequent.jsonnet') + { model+: { fusion+: { last_block: false } } }
