"""Groups of densely linked entities: at one point, and followed over several."""

from tagkit.communities.hierarchy import communities
from tagkit.communities.recipe import Algorithm, Recipe
from tagkit.communities.result import Communities
from tagkit.communities.tracking import Tracking, track

__all__ = ["Algorithm", "Communities", "Recipe", "Tracking", "communities", "track"]
