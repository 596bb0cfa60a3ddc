// BiDAF with a character CNN and a gate on the attended question.
(import '../../training_configs/bidaf_char.jsonnet') + { model+: { fusion+: { type: 'gated' } } }
