"""One training loop for methods, plugins and recognizers."""
