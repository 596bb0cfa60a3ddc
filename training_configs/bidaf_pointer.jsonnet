// BiDAF with a pointer network head.
(import 'bidaf.jsonnet') + { model+: { head: { type: 'pointer', hidden_dim: $.hidden } } }
