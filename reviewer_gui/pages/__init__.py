"""Provide the pages of the main window."""
