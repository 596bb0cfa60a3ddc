// Self-attention over the coattention output.
(import 'flat_char.jsonnet') + { model+: { fusion+: { type: 'subsequent_self_attention' } } }
