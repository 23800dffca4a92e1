"""Running a loaded pipeline on conversations."""
