"""Compute the per-reviewer features of a query. docs/ranking.md lists them."""
