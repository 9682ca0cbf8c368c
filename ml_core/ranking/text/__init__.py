"""Analyse text and match citations."""
