// allennlp-models' BiDAF with hidden size 100. Its frozen word vectors are random, which does not affect speed.
local lstm(input_size, num_layers=1) = {
  type: 'lstm', bidirectional: true, input_size: input_size, hidden_size: 100, num_layers: num_layers,
  dropout: if num_layers > 1 then 0.2 else 0,
};
{
  dataset_reader: {
    type: 'squad2',
    // The default tokenizer gives the same tokens, but downloads a spaCy model.
    tokenizer: { type: 'spacy', language: 'blank:en' },
    token_indexers: {
      tokens: { type: 'single_id', lowercase_tokens: true },
      token_characters: {
        type: 'characters',
        character_tokenizer: { byte_encoding: 'utf-8', start_tokens: [259], end_tokens: [260] },
        min_padding_length: 5,
      },
    },
  },
  train_data_path: '',
  validation_data_path: '',
  model: {
    type: 'bidaf',
    text_field_embedder: { token_embedders: {
      tokens: { type: 'embedding', embedding_dim: 100, trainable: false },
      token_characters: {
        type: 'character_encoding',
        embedding: { num_embeddings: 262, embedding_dim: 16 },
        encoder: { type: 'cnn', embedding_dim: 16, num_filters: 100, ngram_filter_sizes: [5] },
        dropout: 0.2,
      },
    } },
    num_highway_layers: 2,
    phrase_layer: lstm(200),
    matrix_attention: { type: 'linear', combination: 'x,y,x*y', tensor_1_dim: 200, tensor_2_dim: 200 },
    modeling_layer: lstm(800, 2),
    span_end_encoder: lstm(1400),
    dropout: 0.2,
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 40 } },
  trainer: { num_epochs: 1, grad_norm: 5.0, optimizer: { type: 'adam', betas: [0.9, 0.9] }, run_confidence_checks: false },
}
