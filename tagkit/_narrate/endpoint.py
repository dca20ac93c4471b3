"""An OpenAI-compatible server, through the official client."""

import json
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from tagkit._narrate.errors import ModelError
from tagkit.errors import InputError, MissingExtraError, require_count, require_positive

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SENT_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}


class Endpoint:
    """A model behind an OpenAI-compatible server. Pass it as `model=` or as `embedder=`.

    Args:
        base_url: The root of the server's API. There is no default.
        model: The model's name on that server.
        api_key: The only credential that is sent. None is ever taken from the environment.
        timeout: Seconds to wait for one request.
        retries: Further attempts after a time-out, a lost connection, a 429 or a 5xx.
        options: More fields for each request, such as `{"temperature": 0}`.

    >>> Endpoint("http://localhost:11434/v1", "llama3.2")
    Endpoint('http://localhost:11434/v1', 'llama3.2')
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        *,
        api_key: str | None = None,
        timeout: float = 120,
        retries: int = 2,
        options: Mapping[str, object] | None = None,
    ) -> None:
        host = _host_of(base_url)
        if not isinstance(model, str) or not model:
            raise InputError(f"model must be a model's name on the server; got {model!r}")
        require_positive("timeout", timeout)
        require_count("retries", retries, 0)
        try:
            import openai
        except ImportError as error:
            raise MissingExtraError(
                'an Endpoint needs the openai client: run pip install ".[llm]" in a checkout'
            ) from error
        self.base_url, self.model, self.options = base_url.rstrip("/"), model, dict(options or {})
        self._takes_schemas = True
        transport = openai.DefaultHttpxClient(
            event_hooks={"request": [partial(_without_ambient_headers, api_key)]},
            # A redirect or a proxy would take the facts somewhere that the user did not name.
            follow_redirects=False,
            trust_env=host not in _LOOPBACK,
        )
        weakref.finalize(self, transport.close)
        self._client = openai.OpenAI(
            base_url=self.base_url,
            api_key="set-by-the-request-hook",
            timeout=timeout,
            max_retries=retries,
            http_client=transport,
        )

    def __repr__(self) -> str:
        return f"Endpoint({self.base_url!r}, {self.model!r})"

    @property
    def identity(self) -> str:
        """All that decides what this endpoint writes."""
        return json.dumps([self.base_url, self.model, self.options], sort_keys=True)

    def complete(self, prompt: str, schema: Mapping[str, object]) -> str:
        """The reply to a prompt, held to a JSON Schema if the server can do that."""
        import openai

        with self._explained():
            if not self._takes_schemas:
                return self._chat(prompt, {})
            shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
            try:
                return self._chat(prompt, {"response_format": shape})
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                reply = self._chat(prompt, {})
                self._takes_schemas = False
                return reply

    def embed(self, texts: list[str]) -> list[list[float]]:
        """A vector for each text."""
        with self._explained():
            reply = self._client.embeddings.create(
                model=self.model, input=texts, encoding_format="float", extra_body=self.options
            )
            return [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]

    def _chat(self, prompt: str, fields: dict[str, object]) -> str:
        reply = self._client.chat.completions.create(
            model=self.model,
            messages=[{"role": "user", "content": prompt}],
            extra_body=fields | self.options,
        )
        return reply.choices[0].message.content or ""

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        try:
            yield
        except openai.OpenAIError as error:
            raise ModelError(f"{self!r} failed: {error}") from error
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise ModelError(f"{self!r} did not reply as an OpenAI-compatible API does") from error


def _host_of(base_url: str) -> str:
    try:
        parts = urlsplit(base_url if isinstance(base_url, str) else "")
    except ValueError as error:
        raise InputError(f"base_url is not a URL: {error}") from error
    if "@" in parts.netloc:
        raise InputError("base_url must not hold a credential: pass it as api_key")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"base_url must be like 'http://localhost:11434/v1'; got {base_url!r}")
    return parts.hostname


def _without_ambient_headers(api_key: str | None, request: Any) -> None:
    """The client adds headers from `OPENAI_*` variables, which were meant for another host."""
    for name in set(request.headers) - _SENT_HEADERS:
        del request.headers[name]
    if api_key:
        request.headers["authorization"] = f"Bearer {api_key}"
