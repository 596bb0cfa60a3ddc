// The last of the shipped model's three runs: it continues mixed.jsonnet, adds the model-labelled sources, and ends on
// whole passages. scripts/join_labels.py writes those sources. See docs/training-data.md.
local get_path(name) = '%s/model_labelled/%s.jsonl.gz' % [std.extVar('MIXED_DATA'), name];

// Their questions are paraphrased already.
local base_augmentation = { other_article: 0.25, hard_mismatch: 0.08, dropped_words: 0, paraphrased_words: 0 };
local document_layouts = { other_article: 0.12, heading: 0.12, list_items: 0.06 };
local augmentation_by_source = {
  clothing_reviews: {},
  forum_posts: {},
  manuals: document_layouts,
  news: { other_article: 0.12 },
  product_reviews: {},
  services: document_layouts,
  technical_posts: {},
};
local with_mismatches = { augmentation+: { other_article: 0.2 } };

(import 'mixed.jsonnet') + {
  train_data_path+: {
    squad+: { augmentation+: { other_article: 0.05, swapped_name: 0.06, swapped_word: 0.06 } },
    doc2dial+: with_mismatches { weight: 0.3 },
    duorc_self+: { max_questions: 8000 },
    fairytaleqa+: with_mismatches { max_questions: 4000 },
    hotpotqa+: { weight: 0.35 },
    narrativeqa+: { max_questions: 8000 },
    qamr+: with_mismatches { max_questions: 4000 },
    quoref+: { weight: 0.2 },
  } + {
    [name]: { path: get_path(name), weight: 1.5, augmentation: base_augmentation + augmentation_by_source[name] }
    for name in std.objectFields(augmentation_by_source)
  },
  validation_data_path+: {
    [name]: { path: get_path(name + '.validation'), weight: 0.25 }
    for name in std.objectFields(augmentation_by_source)
  },
  data_loader+: {
    abridgement+: { share: 2 / 3 },
    // With few random mismatches, paraphrased questions teach the model to answer any question that matches no word.
    augmentation: {
      other_article: 0.2,
      hard_mismatch: 0.04,
      shared_softmax: 0.04,
      keyword_query: 0.04,
      dropped_words: 0.01,
      paraphrased_words: 0.03,
      heading: 0.02,
      list_items: 0.01,
    },
  },
  model+: { pretrained_file: 'runs/mixed/model.tar.gz' },
  trainer+: { num_epochs: 3, learning_rate_scheduler+: { warmup_steps: 50, decay_share: 0.9 } },
}
