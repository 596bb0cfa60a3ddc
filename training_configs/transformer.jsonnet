// A pretrained cross-encoder. Name a plain encoder or a question-answering checkpoint, on the hub or in a directory:
//   -o '{"model.network.pretrained_file": "FacebookAI/roberta-base"}'
// For your own questions, set "train_data_path"; with "validation_data_path": "", a fifth is held out.
local recipe = (import 'mixins/recipe.libsonnet')(
  num_epochs=2,
  optimizer={ type: 'adamw', lr: 3e-5, weight_decay: 0.01 },
  scheduler={ type: 'trapezoid' },
  dropout=null,  // Keeps the checkpoint's dropout rates.
  max_tokens=4096,
  augmentation={ other_article: 0.1 },  // Preserves abstention when every training question has an answer.
);

(import 'common.libsonnet') + recipe + (import 'mixins/calibrated.libsonnet') + {
  hidden:: null,
  assert $.hidden == null : 'hidden cannot be set for a transformer, got %s: the checkpoint fixes the layer sizes' % $.hidden,

  type: 'hold_out',
  data_loader+: { batch_size: 16 },
  model: { type: 'squad2_reader', network: { type: 'transformer', pretrained_file: '', dropout: $.dropout } },
  include_in_archive: ['transformer_*.json'],
  trainer+: {
    moving_average: null,
    grad_norm: 1.0,
    no_grad: ['word_embeddings'],  // Up to half of the parameters, and so of the optimizer's time and memory.
    callbacks+: [{ type: 'fit_answer_length', share: 0.995 }],
  },
}
