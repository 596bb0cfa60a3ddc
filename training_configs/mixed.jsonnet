// The second of the shipped model's three runs: it continues compact on SQuAD 2.0 and other sources. See docs/training-data.md.
// MIXED_DATA is the directory with questions/ and prose/. TEACHER_LABELS is that of the teacher's answers, or empty.
local data_directory = std.extVar('MIXED_DATA');
local teacher_directory = std.extVar('TEACHER_LABELS');

// A script located these sources' answers in the passage, perhaps at the wrong occurrence.
local string_matched = { teacher_weight: 0.6 };
// The teacher's spans are shorter than these sources' clause answers.
local without_teacher = { teacher_path:: null };
// Other passages often answer these sources' questions, so a mismatched pair would have a wrong label.
local generic = { augmentation+: { other_article: 0, hard_mismatch: 0, shared_softmax: 0, keyword_query: 0, dropped_words: 0, paraphrased_words: 0 } };

local question_sources = {
  squad: {
    path: 'squad2:train',
    trust_teacher_abstentions: true,
    augmentation: { other_passage: 0.02, swapped_name: 0.05, swapped_word: 0.05, table_row: 0.02 },
  },
  doc2dial: without_teacher { weight: 0.5, augmentation: { other_article: 0, keyword_query: 0 } },
  dolly: string_matched,
  drop: string_matched + generic + { weight: 0.3 },
  duorc_self: string_matched { max_questions: 25000 },
  fairytaleqa: string_matched { augmentation: { other_article: 0 } },
  hotpotqa: string_matched { weight: 0.5 },
  narrativeqa: string_matched { max_questions: 18000 },
  nq_qed: {},
  qamr: { max_questions: 6000, augmentation: { other_article: 0 } },
  qasper: generic,
  quoref: { weight: 0.3 },
  selqa: {},
  stackexchange: {},
  tweetqa: string_matched { augmentation: { other_article: 0 } },
};
local prose_sources = [
  'aws_ec2_guide',
  'basecamp_policies',
  'django_docs',
  'github_policies',
  'nih_health',
  'opensource_guide',
  'rust_book',
  'stackexchange_posts',
  'tts_handbook',
  'us_federal_web',
];
local get_path(directory, name) = '%s/%s/%s.jsonl.gz' % [data_directory, directory, name];

local recipe = (import 'mixins/recipe.libsonnet')(
  num_epochs=1,
  optimizer={ type: 'muon', lr: 0.004, weight_decay: 0.1 },
  scheduler={ type: 'trapezoid', warmup_steps: 100, decay_share: 0 },  // shipped.jsonnet has the decay.
  dropout=0.1,
  max_tokens=16384,
  abridgement={ share: 1, length: 56 },
  augmentation={
    other_article: 0.03,
    hard_mismatch: 0.08,
    shared_softmax: 0.05,
    keyword_query: 0.06,
    dropped_words: 0.02,
    paraphrased_words: 0.05,
    heading: 0.04,
    list_items: 0.03,
  },
);

(import 'common.libsonnet') + recipe + (import 'mixins/calibrated.libsonnet') + {
  // These sources are validated on and never trained on, to stand in for unseen text.
  held_out:: ['qasper', 'tweetqa'],

  train_data_path: {
    [name]: {
      path: get_path('questions', name),
      teacher_weight: 0.3,
      [if teacher_directory != '' then 'teacher_path']: '%s/%s.jsonl' % [teacher_directory, name],
    } + question_sources[name]
    for name in std.objectFields(question_sources)
    if !std.member($.held_out, name)
  } + {
    [name]: {
      path: get_path('prose', name),
      generate_questions: ['how_to', 'yes_no'],
      augmentation: { other_article: 0, hard_mismatch: 0.25, paraphrased_words: 0.15, heading: 0.15 },
    }
    for name in prose_sources
  },
  validation_data_path: { squad: { path: 'squad2:dev', weight: 2 } } + {
    [name]: { path: get_path('questions', name), max_questions: 1500 }
    for name in $.held_out
  },
  data_loader+: { batch_size: 256 },
  model: { type: 'squad2_continued', pretrained_file: 'runs/compact/model.tar.gz', dropout: $.dropout },
  include_in_archive+: ['architecture.json'],
  trainer+: { grad_norm: 2.0, callbacks+: [{ type: 'fit_answer_length' }] },
}
