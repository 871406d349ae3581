"""Tables, figures, claims and views, all drawn from records."""
