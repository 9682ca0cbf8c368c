"""Provide the Settings page."""
