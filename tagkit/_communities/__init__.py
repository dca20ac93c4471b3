"""Groups of densely linked entities: at one point, and followed over several."""

from tagkit._communities.hierarchy import communities
from tagkit._communities.recipe import Algorithm, Recipe
from tagkit._communities.result import Communities
from tagkit._communities.tracking import Method, Tracking, track

__all__ = ["Algorithm", "Communities", "Method", "Recipe", "Tracking", "communities", "track"]
