"""The loop, its state, and the tools that steer it."""
