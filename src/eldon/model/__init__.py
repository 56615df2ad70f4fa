"""Talking to models: dialects, grammars, and the llama-server behind them."""
