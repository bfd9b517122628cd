"""Answers written by a chat model, in this process or behind the user's server."""
