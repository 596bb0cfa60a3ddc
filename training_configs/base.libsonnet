// The BiDAF baseline with the default recipe. The published variants extend this config.
(import 'common.libsonnet') + (import 'mixins/default_recipe.libsonnet')
