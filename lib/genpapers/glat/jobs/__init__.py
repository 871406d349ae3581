"""The cached stages of the GLAT experiments. Each is keyed on the code that it imports."""
