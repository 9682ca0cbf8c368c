"""Rank reviewers for a thesis by lexical, dense and citation features and learned weights."""
