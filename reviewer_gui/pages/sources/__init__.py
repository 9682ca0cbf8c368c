"""Provide the Sources page, the setup wizard and the diagnostics dialog."""
