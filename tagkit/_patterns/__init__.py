"""Patterns in the notation of Cypher and GQL, planned onto Polars joins over integer codes."""

from tagkit._patterns.matching import Request, match
from tagkit._patterns.timing import ANYTIME, timing_of

__all__ = ["ANYTIME", "Request", "match", "timing_of"]
