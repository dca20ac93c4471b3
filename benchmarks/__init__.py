"""tagkit beside its peers, both sides in one run and with equal results."""
