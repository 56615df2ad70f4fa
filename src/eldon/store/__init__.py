"""Everything that ELDON keeps in SQLite."""
