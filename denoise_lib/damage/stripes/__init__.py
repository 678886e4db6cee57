"""Stripes: offsets and gains of lines, hot and dead lines, and stripes that fade."""
