"""Data sets: reading, preprocessing, degrading and generating them."""
