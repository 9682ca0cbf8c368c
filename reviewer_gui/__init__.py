"""Provide the Qt user interface. All business logic is in `ml_core`."""
