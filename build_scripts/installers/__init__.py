"""Build and check the installers, using only the standard library."""
