"""Schedules: tasks that run by the clock, with nobody watching."""
