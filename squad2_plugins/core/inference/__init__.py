"""Span decoding, the no-answer decision and the inference pipeline."""
