// BiDAF over word vectors alone.
import 'base.libsonnet'
