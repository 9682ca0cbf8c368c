"""Assign reviewers to seats under capacity constraints."""
