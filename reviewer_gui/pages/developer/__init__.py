"""Implement the Developer page: training, run history and method comparison."""
