"""Neighbouring planes of a movie or a volume, aligned so that they can serve as members."""
