"""What happens in a goal, whose jobs are runs of their own."""
