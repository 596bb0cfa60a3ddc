// Fine-tune the shipped model on your own questions: -o '{"train_data_path": "questions.csv"}'
// "model.pretrained_file" selects another parent archive. Without "validation_data_path", a fifth is held out.
local recipe = (import 'mixins/recipe.libsonnet')(
  num_epochs=8,
  optimizer={ type: 'muon', lr: 0.001, weight_decay: 0.05 },
  scheduler={ type: 'trapezoid' },
  dropout=null,  // Keeps the parent's dropout rates.
  max_tokens=16384,
  augmentation={ other_article: 0.25 },  // Preserves abstention when every training question has an answer.
);

(import 'common.libsonnet') + recipe + (import 'mixins/calibrated.libsonnet') + {
  hidden:: null,
  assert $.hidden == null : 'hidden cannot be set in fine-tuning, got %s: the parent archive fixes the layer sizes' % $.hidden,

  type: 'hold_out',
  train_data_path: '',
  validation_data_path: '',
  data_loader+: { batch_size: 32 },
  model: { type: 'squad2_continued', pretrained_file: 'compact', dropout: $.dropout },
  include_in_archive+: ['architecture.json', 'transformer_*.json'],
  trainer+: { callbacks+: [{ type: 'fit_answer_length' }] },
}
