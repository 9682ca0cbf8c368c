"""The use cases. The window and the commands call these."""
