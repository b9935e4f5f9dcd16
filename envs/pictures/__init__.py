"""Pictures of tasks, drawn without a display or OpenGL."""
