"""Implement the models of Penz (2021), which rank research profiles for an abstract."""
