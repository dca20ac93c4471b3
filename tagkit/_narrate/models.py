"""One interface to whatever the user passes as a model or an embedder."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Any
from weakref import WeakKeyDictionary

from tagkit._narrate import tokens
from tagkit._narrate.endpoint import Endpoint
from tagkit._narrate.errors import ModelError
from tagkit.errors import InputError, require_count

_TOKENS: WeakKeyDictionary[object, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Model:
    """A callable with a name, under which what it wrote is found again by later processes.

    Args:
        function: From a prompt to a reply or, as an embedder, from a list of texts to vectors.
        name: Change it when the function's behaviour changes.
        context: The tokens that the model has for a prompt and its reply together, from 2,048.

    Raises:
        InputError: The function is not callable, the name is empty or the context is too small.

    >>> tagkit.Model(str.upper, "shouter")("hello")
    'HELLO'
    """

    function: Callable[[Any], Any]
    name: str
    context: int = tokens.CONTEXT

    def __post_init__(self) -> None:
        if not callable(self.function) or not isinstance(self.name, str) or not self.name:
            raise InputError(f"Model takes a callable and a name; got {self!r}")
        require_count("context", self.context, tokens.LEAST_CONTEXT)

    def __call__(self, given: Any) -> Any:
        return self.function(given)


ModelLike = Endpoint | Callable[[Any], Any]


class Backend:
    """A model as tagkit calls it.

    Attributes:
        name: what results call it.
        storage_key: decides where its work is stored.
        identity: must match for stored work to count as this model's.
        context: the tokens that it has for a prompt and its reply.
    """

    def __init__(self, given: ModelLike, argument: str) -> None:
        self._given = given
        self.context = given.context if isinstance(given, Endpoint | Model) else tokens.CONTEXT
        if isinstance(given, Endpoint):
            self.name = given.model
            self.storage_key = self.identity = f"endpoint {given.identity}"
        elif isinstance(given, Model):
            self.name = given.name
            self.storage_key = self.identity = f"named {given.name}"
        elif callable(given):
            self.name = getattr(given, "__name__", type(given).__name__)
            self.storage_key = f"callable {self.name}"
            self.identity = f"{self.storage_key} {_token_of(given)}"
        else:
            raise InputError(
                f"{argument} must be a tagkit.Endpoint(base_url, name) or a callable; got {given!r}"
            )

    @classmethod
    def of(cls, given: ModelLike | None, argument: str) -> "Backend | None":
        return None if given is None else cls(given, argument)

    def complete(self, prompt: str, schema: Mapping[str, object]) -> object:
        if isinstance(self._given, Endpoint):
            return self._given.complete(prompt, schema)
        return self._call(self._given, prompt)

    def embed(self, texts: list[str]) -> object:
        if isinstance(self._given, Endpoint):
            return self._given.embed(texts)
        return self._call(self._given, texts)

    def _call(self, function: Callable[[Any], Any], given: object) -> object:
        try:
            return function(given)
        except Exception as error:
            raise ModelError(f"{self.name} raised {type(error).__name__}: {error}") from error


def _token_of(function: object) -> str:
    """Two lambdas share a name, so an unnamed callable is itself only for as long as it lives."""
    with suppress(TypeError):
        # A bound method is a new object at each mention.
        return _TOKENS.setdefault(getattr(function, "__self__", function), token_hex(16))
    return token_hex(16)
