// BiDAF with the max-pooled query-to-context attention of the BiDAF paper.
(import '../bidaf.jsonnet') + { model+: { fusion+: { type: 'max_pooled' } } }
