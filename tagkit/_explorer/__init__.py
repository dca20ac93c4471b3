"""A notebook widget for browsing a graph. Python decides what to show, and the browser draws it."""

from tagkit._explorer.front import Exploring

__all__ = ["Exploring"]
