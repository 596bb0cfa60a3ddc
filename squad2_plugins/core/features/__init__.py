"""Preprocessing, batching and collation: records to network inputs."""
