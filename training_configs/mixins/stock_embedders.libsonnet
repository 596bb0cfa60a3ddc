// AllenNLP's trainable word embedding and character encoder, beside the config's own embedders:
// (import 'bidaf.jsonnet') + (import 'mixins/stock_embedders.libsonnet')
{
  dataset_reader+: { token_indexers+: {
    tokens: { type: 'single_id', lowercase_tokens: true },
    // With the start and end markers, a word of one character fills the convolution's kernel.
    token_characters: { type: 'characters', character_tokenizer: { start_tokens: ['<'], end_tokens: ['>'] }, min_padding_length: 3 },
  } },
  vocabulary: { type: 'from_instances', min_count: { tokens: 2 } },
  datasets_for_vocab_creation: ['train'],
  model+: { embedder+: { token_embedders+: {
    tokens: { type: 'embedding', embedding_dim: $.hidden },
    token_characters: {
      type: 'character_encoding',
      embedding: { embedding_dim: 16, vocab_namespace: 'token_characters' },
      encoder: { type: 'cnn', embedding_dim: 16, num_filters: $.hidden, ngram_filter_sizes: [3] },
    },
  } } },
}
