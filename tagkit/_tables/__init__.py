"""Wide tables in, and wide tables out."""
