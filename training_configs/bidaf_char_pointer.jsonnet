// BiDAF with a character CNN and a pointer network.
(import 'bidaf_char.jsonnet') + { model+: { head: { type: 'pointer', hidden_dim: $.hidden } } }
