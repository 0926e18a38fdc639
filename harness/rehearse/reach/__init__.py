"""Which part of a large input has to be played. The rest is ballast."""
