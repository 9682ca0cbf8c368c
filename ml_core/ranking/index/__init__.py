"""Build and store the search index."""
