// BiDAF over word vectors and flattened characters, each with its own highway layers.
(import 'base.libsonnet') + {
  model+: { embedder+: {
    token_embedders+: {
      words+: { highway_layers: 2 },
      characters: { type: 'flat_characters', output_dim: $.hidden, highway_layers: 2, dropout: $.dropout },
    },
    highway_layers: 0,
  } },
}
