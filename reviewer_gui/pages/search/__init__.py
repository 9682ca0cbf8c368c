"""Provide the Search page: submission form, suggestion cards and shortlist."""
