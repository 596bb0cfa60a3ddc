// BiDAF with a character CNN, where AllenNLP's endpoint extractor also scores each candidate span as a whole.
(import '../bidaf_char.jsonnet') + { model+: { head+: { span_extractor: { type: 'endpoint', combination: 'x,y,x*y' } } } }
