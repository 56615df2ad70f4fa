"""Goals: long work, split into jobs that each run in a fresh context."""
