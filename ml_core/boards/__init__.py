"""Detect conflicts, validate boards and assign reviewers to seats."""
