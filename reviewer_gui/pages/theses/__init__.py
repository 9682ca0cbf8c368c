"""Manage one examination period, from the registration list to the signed proposal."""
