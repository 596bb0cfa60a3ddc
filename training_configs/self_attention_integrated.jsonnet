// Self-attention over the passage, in parallel with the coattention and sharing its weights.
(import 'flat_char.jsonnet') + { model+: { fusion+: { type: 'integrated_self_attention' } } }
