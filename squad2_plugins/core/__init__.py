"""Everything between a file and an answer that needs neither torch nor AllenNLP."""
