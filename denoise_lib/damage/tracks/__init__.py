"""Cosmic-ray tracks: what is sharper than the picture's own optics allow."""
