"""Measuring speed. Each system runs alone, in a process of its own."""
