"""The ways a graph changes: batches, corrections, syncs, holds and erasures."""
