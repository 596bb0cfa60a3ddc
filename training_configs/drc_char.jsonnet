// Deep residual coattention over word vectors and a character CNN.
(import 'bidaf_char.jsonnet') + { model+: { fusion+: { type: 'deep_residual', encoder: $.bilstm } } }
