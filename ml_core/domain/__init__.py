"""Define records and pure rules, without storage or I/O."""
