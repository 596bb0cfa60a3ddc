"""Answering without AllenNLP or torch: exported models, `Reader` on ONNX Runtime, and the HTTP service."""
