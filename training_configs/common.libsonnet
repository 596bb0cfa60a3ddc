// The data pipeline, trainer and BiDAF baseline at its published sizes. It needs a recipe: see mixins/recipe.libsonnet.
// Fields with `::` are hidden: other fields read them, and AllenNLP does not receive them.
{
  local config = self,
  hidden:: 100,
  bilstm:: { type: 'padded_bilstm', hidden_dim: config.hidden, dropout: config.dropout },
  similarity:: { type: 'trilinear', dropout: config.dropout },

  dataset_reader: { type: 'squad2_questions' },
  train_data_path: 'squad2:train',
  validation_data_path: 'squad2:dev',
  data_loader: { type: 'by_passage', shuffle: true, batch_size: 64 },
  validation_data_loader: { type: 'by_passage', batch_size: 1024 },
  vocabulary: { type: 'empty' },  // Words are looked up by hash, and characters are bytes.
  datasets_for_vocab_creation: [],
  include_in_archive: ['vectors.npz'],
  evaluation: { type: 'squad2_metrics' },

  model: {
    type: 'squad2_reader',
    embedder: {
      token_embedders: {
        words: { type: 'word_vectors', pretrained_file: 'default', output_dim: config.hidden, dropout: config.dropout },
      },
      highway_layers: 2,
    },
    encoder: config.bilstm,
    fusion: { type: 'coattention', similarity: config.similarity },
    modeller: config.bilstm { num_layers: 2 },
    head: { type: 'independent', encoder: config.bilstm },
    loss: { type: 'nll' },
  },

  trainer: {
    moving_average: { type: 'recoverable', decay: 0.999 },
    grad_norm: 5.0,
    validation_metric: '+f1',
    checkpointer: { type: 'skip_damaged', save_every_num_batches: 500 },
    callbacks: [
      { type: 'squad2_job' },
      { type: 'progress' },
      { type: 'tensorboard', summary_interval: 50, should_log_learning_rate: true },
    ],
    run_confidence_checks: false,
  },
}
