"""How results look in a notebook."""

from tagkit._display.card import BRIEF, ROWS, Card, Displayed, Table

__all__ = ["BRIEF", "ROWS", "Card", "Displayed", "Table"]
