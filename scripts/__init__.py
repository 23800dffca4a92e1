"""The recipes behind our weights and figures. project.yml runs them; they are not installed."""
