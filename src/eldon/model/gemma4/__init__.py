"""Gemma 4's own call syntax, on llama-server's `/completion`."""
