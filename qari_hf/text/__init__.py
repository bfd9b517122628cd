"""Plain text: files, spelling and sentences."""
