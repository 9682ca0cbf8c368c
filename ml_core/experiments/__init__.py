"""Implement developer mode: retraining, evaluation, and the models of two published studies."""
