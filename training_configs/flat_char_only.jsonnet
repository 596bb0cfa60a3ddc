// BiDAF over flattened characters only. `words` is hidden, so it stays disabled if a mix-in sets its keys.
(import 'flat_char.jsonnet') + { model+: { embedder+: { token_embedders+: { words:: null } } } }
