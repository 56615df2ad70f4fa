"""ELDON: a local agent runtime that makes a small model finish real work."""

__version__ = "0.1.0"
