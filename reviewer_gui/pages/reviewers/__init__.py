"""Provide the Reviewers page, which lists and edits the people in the pool."""
