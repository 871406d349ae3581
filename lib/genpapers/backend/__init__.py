"""What makes training and decoding fast and safe on any hardware. A reader need not open it."""
