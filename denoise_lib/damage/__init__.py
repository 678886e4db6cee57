"""Damage that comes in lines. Each kind is one detector and one repair."""
