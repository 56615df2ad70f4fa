"""Reading, writing, listing and searching files."""
