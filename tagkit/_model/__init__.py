"""Columns, instants, content addresses, admission and the resolution rules. No I/O."""
