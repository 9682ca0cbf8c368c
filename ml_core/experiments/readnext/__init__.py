"""Implement the readnext recommenders (Beck 2023), which rank works and, by those, their reviewers."""
