"""Distilling a large encoder into the fast one."""
