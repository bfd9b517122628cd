"""What users call: documents in, answers out."""
