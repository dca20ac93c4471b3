"""The errors of themes, answers and models."""

from tagkit.errors import TagkitError


class ModelError(TagkitError, RuntimeError):
    """A model or an embedder failed, or its reply cannot be used."""


class CutOffError(ModelError):
    """A reply stopped before its end."""


class UncitedError(ModelError):
    """What a model wrote cites none of the facts that it was given."""
