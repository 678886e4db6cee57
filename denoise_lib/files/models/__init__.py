"""Model files: what they share, and those that have no module of their own in ``files``."""
