"""The tools that act on the world, a module or package to each toolset."""
