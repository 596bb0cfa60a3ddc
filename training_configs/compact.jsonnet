// The shipped model's network and first run, on SQuAD 2.0 alone. It is optimized for F1 per CPU second.
local recipe = (import 'mixins/recipe.libsonnet')(
  num_epochs=6,
  optimizer={ type: 'muon', lr: 0.005, weight_decay: 0.1 },
  scheduler={ type: 'trapezoid' },
  dropout=0.2,
  max_tokens=16384,
  augmentation={ other_article: 0.06, other_passage: 0.03, swapped_name: 0.06, swapped_word: 0.06 },
);

(import 'common.libsonnet') + recipe + (import 'mixins/calibrated.libsonnet') + {
  hidden:: 64,
  local width = 2 * $.hidden,

  data_loader+: { batch_size: 128 },
  model+: {
    embedder: {
      type: 'summed',
      token_embedders: {
        words: { type: 'word_vectors', pretrained_file: 'default', output_dim: width, dropout: $.dropout, word_dropout: 0.1 },
        characters: { type: 'flat_characters', output_dim: width, character_dim: 16, num_characters: 12 },
        shapes: { type: 'word_shape', output_dim: width },
      },
      highway_layers: 1,
    },
    embedding_dropout: $.dropout,
    match: {},
    fusion: { type: 'aligned', dropout: $.dropout },
    modeller: { type: 'residual_bilstm', dropout: $.dropout },
    head: { type: 'joint', dropout: $.dropout },
  },
  trainer+: { grad_norm: 2.0, callbacks+: [{ type: 'fit_answer_length', share: 0.995 }] },
}
