"""Training the papers' models on your own text, and using them."""
