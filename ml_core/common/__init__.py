"""Infrastructure: errors, messages, paths, progress, logging and worker processes."""
