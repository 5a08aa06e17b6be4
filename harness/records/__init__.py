"""Records: the only source of a measured number. Nothing here imports torch."""
