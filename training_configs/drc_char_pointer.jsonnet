// Deep residual coattention with a pointer network.
(import 'drc_char.jsonnet') + { model+: { head: { type: 'pointer', hidden_dim: $.hidden } } }
