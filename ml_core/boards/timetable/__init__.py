"""Find times and rooms for examinations, and check given ones."""
