"""tagkit: a graph of assertions on two clocks."""
