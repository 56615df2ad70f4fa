"""Calls as `<tool>NAME</tool>` and `<args>{JSON}</args>`, for any model on llama-server."""
