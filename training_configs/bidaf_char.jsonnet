// BiDAF over word vectors and a character CNN.
(import 'base.libsonnet') + {
  model+: { embedder+: { token_embedders+: {
    characters: { type: 'character_cnn', output_dim: $.hidden, dropout: $.dropout },
  } } },
}
