"""Read pool records from external services and from files."""
