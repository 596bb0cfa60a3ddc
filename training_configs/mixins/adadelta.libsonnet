// The published recipe: (import 'drc_char.jsonnet') + (import 'mixins/adadelta.libsonnet')
(import 'recipe.libsonnet')(num_epochs=30, optimizer={ type: 'adadelta', lr: 0.5 }, dropout=0.2, max_tokens=64 * 400)
