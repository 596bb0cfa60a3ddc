// A complete training recipe. Every recipe assigns these same keys, so a later recipe replaces an earlier one.
// `max_tokens` bounds training memory: a batch is halved until it has at most that many passage tokens.
function(num_epochs, optimizer, dropout, max_tokens, scheduler=null, abridgement={}, augmentation={}, initializer={}) {
  dropout:: dropout,
  data_loader+: { max_tokens: max_tokens, abridgement: abridgement, augmentation: augmentation },
  model+: { initializer: initializer },
  trainer+: { num_epochs: num_epochs, optimizer: optimizer, learning_rate_scheduler: scheduler },
}
