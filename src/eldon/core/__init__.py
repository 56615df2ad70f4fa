"""What every layer shares: messages, events, the tool declaration and settings."""
