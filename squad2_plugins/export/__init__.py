"""Conversion of a trained model to a model directory. This is the only package that needs both torch and ONNX."""
