"""Image processing. Arrays in, arrays out."""
