// Flattened characters with the focal loss.
(import 'flat_char.jsonnet') + { model+: { loss: { type: 'focal', gamma: 2 } } }
