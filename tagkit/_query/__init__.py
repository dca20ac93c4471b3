"""Reads of the index: lookups, conflicts, diffs, temporal questions, exports."""
