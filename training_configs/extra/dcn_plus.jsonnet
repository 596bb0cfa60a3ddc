// Deep residual coattention with the concatenation of the DCN+ paper.
(import '../drc_char.jsonnet') + { model+: { fusion+: { type: 'dcn_plus' } } }
