"""Users' documents as a searchable collection of passages with source locations."""
