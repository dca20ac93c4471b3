"""The timeline in integer-coded arrays, ordered so that any point is read without a rebuild."""
