"""Temporal operators over a frame of questions."""

from tagkit._query.ask.answers import ask
from tagkit._query.ask.form import COLUMNS, OPERATORS, WANTS, parse
from tagkit._query.ask.search import matches

__all__ = ["COLUMNS", "OPERATORS", "WANTS", "ask", "matches", "parse"]
