"""What stands between the model and the machine: the gate, its rules, the sandbox and undo."""
