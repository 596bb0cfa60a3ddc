// BiDAF with a character CNN and a pointer network whose two steps share their weights.
(import 'bidaf_char_pointer.jsonnet') + { model+: { head+: { shared: true } } }
