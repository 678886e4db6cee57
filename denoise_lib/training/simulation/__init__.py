"""Simulated scenes and detectors, and real pairs: what the diagnosis and the experts learn from."""
