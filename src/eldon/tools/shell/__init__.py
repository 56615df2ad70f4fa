"""`shell`, without a system shell: ELDON parses the line and runs each program itself."""
