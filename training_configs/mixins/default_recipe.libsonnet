// The recipe of base.libsonnet, for a few epochs on a CPU. docs/configuration.md gives the reasons.
(import 'recipe.libsonnet')(
  num_epochs=3,
  optimizer={ type: 'muon', lr: 0.0025, weight_decay: 0.1 },
  scheduler={ type: 'trapezoid' },
  dropout=0.05,
  max_tokens=10240,
  abridgement={ share: 0.88, length: 48 },
  augmentation={ swapped_name: 0.04, swapped_word: 0.04 },
) + {
  // Each word initially attends to the same word in the other sequence. With torch's default initialization,
  // attention is uniform and C*A is near zero.
  model+: { initializer+: { regexes: [
    ['product_weight$', { type: 'constant', val: 70 / $.hidden }],
    ['^embedder.*projection.weight$', { type: 'orthogonal', gain: 5 }],
    ['weight_ih_l', { type: 'orthogonal', gain: 3 }],
  ] } },
}
