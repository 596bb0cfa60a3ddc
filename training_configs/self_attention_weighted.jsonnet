// Subsequent self-attention, with the loss of unanswerable questions weighted by 1/3.
(import 'self_attention_subsequent.jsonnet') + { model+: { loss: { type: 'weighted', no_answer_weight: 1 / 3 } } }
