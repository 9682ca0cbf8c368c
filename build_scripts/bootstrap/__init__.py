"""Modules of `run.py`. They use only the standard library and run on Python 3.8 or later."""
