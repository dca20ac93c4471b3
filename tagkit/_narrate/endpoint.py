"""An OpenAI-compatible server, through the official client."""

import json
import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from tagkit._narrate import tokens
from tagkit._narrate.errors import CutOffError, ModelError
from tagkit.errors import InputError, require_count, require_extra, require_positive

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SENT_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}
# Some servers answer a request that they cannot take with 500, as if it had broken them.
_REJECTIONS = {400, 413, 422, 500, 501}
_BOUNDS = ("minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems")
_BLAMES_BOUNDS = re.compile("|".join(_BOUNDS))
_BLAMES_SCHEMA = re.compile(r"response.?format|schema|grammar|structured output", re.IGNORECASE)
# After this many rejections in a row that give no reason, the schema is taken to be the reason.
_UNEXPLAINED_REJECTIONS = 3
_UNFINISHED = ("length", "model_length", "error", "abort")
_TEXTS_AT_ONCE = 32


class Endpoint:
    """A model behind an OpenAI-compatible server. Pass it as `model=` or as `embedder=`.

    Only llama.cpp's server has really been run with it. What Ollama, vLLM and hosted APIs are
    documented or reported to do is tested against mock servers.

    Args:
        base_url: The root of the server's API. There is no default.
        model: The model's name on that server.
        api_key: The only credential that is sent. None is ever taken from the environment.
        context: The tokens that the server gives a prompt and its reply together, from 2,048.
            Prompts are made to fit. This does not change the server's own setting.
        timeout: Seconds to wait for one request.
        retries: Further attempts after a time-out, a lost connection, a 429 or a 5xx.
        options: More fields for each request, such as `{"temperature": 0}`.

    Raises:
        InputError: An argument cannot be used. Nothing is sent until the model is.
        MissingExtraError: The `llm` extra is not installed.

    >>> tagkit.Endpoint("http://localhost:11434/v1", "llama3.2")
    Endpoint('http://localhost:11434/v1', 'llama3.2')
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        *,
        api_key: str | None = None,
        context: int = tokens.CONTEXT,
        timeout: float = 120,
        retries: int = 2,
        options: Mapping[str, object] | None = None,
    ) -> None:
        host = _host_of(base_url)
        if not isinstance(model, str) or not model:
            raise InputError(f"model must be a model's name on the server; got {model!r}")
        require_count("context", context, tokens.LEAST_CONTEXT)
        require_positive("timeout", timeout)
        require_count("retries", retries, 0)
        require_extra("llm", "openai", "an Endpoint")
        import openai

        self.base_url, self.model, self.options = base_url.rstrip("/"), model, dict(options or {})
        self.context = int(context)
        # What the server turns out to take.
        self._takes_schemas = self._takes_bounds = True
        self._unexplained_rejections, self._texts_at_once = 0, _TEXTS_AT_ONCE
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
        return json.dumps([self.base_url, self.model, self.context, self.options], sort_keys=True)

    def complete(self, prompt: str, schema: Mapping[str, object]) -> str:
        """The reply to a prompt, held to a JSON Schema if the server can do that.

        Args:
            prompt: The one message to send.
            schema: The JSON Schema of the reply.

        Returns:
            The reply's text, without the reasoning that the server sets apart.

        Raises:
            ModelError: The request failed, the model refused, or its reply was cut off.
        """
        with self._explained():
            return self._text_of(self._choice(prompt, schema))

    def embed(self, texts: list[str]) -> list[list[float]]:
        """A vector for each text, asked for in batches that are halved until the server takes them.

        Args:
            texts: What to embed.

        Returns:
            The vectors, in the order of the texts.

        Raises:
            ModelError: A request failed, or the server does not take even one text.
        """
        import openai

        vectors: list[list[float]] = []
        size = self._texts_at_once
        with self._explained():
            while batch := texts[len(vectors) : len(vectors) + size]:
                try:
                    vectors += self._vectors(batch)
                except openai.APIStatusError as error:
                    if error.status_code not in _REJECTIONS or len(batch) == 1:
                        raise
                    size = len(batch) // 2
        self._texts_at_once = min(size, self._texts_at_once)
        return vectors

    def _vectors(self, texts: list[str]) -> list[list[float]]:
        reply = self._client.embeddings.create(
            model=self.model, input=texts, encoding_format="float", extra_body=self.options
        )
        if len(reply.data) != len(texts):
            raise ModelError(f"{self!r} gave {len(reply.data)} vectors for {len(texts)} texts")
        # Some servers leave out every index, and some only the index 0.
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]

    def _choice(self, prompt: str, schema: Mapping[str, object]) -> Any:
        """Ask with as much of the schema as the server takes, and remember how much that is."""
        import openai

        if not self._takes_schemas:
            return self._chat(prompt, None)
        bounded = self._takes_bounds
        try:
            choice = self._chat(prompt, schema if bounded else _unbounded(schema))
        except openai.APIStatusError as error:
            if error.status_code not in _REJECTIONS:
                raise
            blamed = _BLAMES_SCHEMA.search(error.message)
            if blamed and bounded and _BLAMES_BOUNDS.search(error.message):
                self._takes_bounds = False
                return self._choice(prompt, schema)
            choice = self._chat(prompt, None)
            self._unexplained_rejections += 1
            if blamed or self._unexplained_rejections >= _UNEXPLAINED_REJECTIONS:
                self._takes_schemas = False
        else:
            self._unexplained_rejections = 0
        return choice

    def _chat(self, prompt: str, schema: object) -> Any:
        shape = {"name": "reply", "strict": True, "schema": schema}
        fields = {"response_format": {"type": "json_schema", "json_schema": shape}}
        reply = self._client.chat.completions.create(
            model=self.model,
            messages=[{"role": "user", "content": prompt}],
            extra_body=self.options if schema is None else fields | self.options,
        )
        return reply.choices[0]

    def _text_of(self, choice: Any) -> str:
        reason, content = choice.finish_reason, choice.message.content or ""
        chunks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        refusals = [choice.message.refusal, *(chunk.get("refusal") for chunk in chunks)]
        if any(refusals) or reason in ("content_filter", "refusal"):
            why = next(filter(None, refusals), f"finish_reason={reason!r}")
            raise ModelError(f"{self!r} refused to reply: {why:.200}")
        if reason in _UNFINISHED:
            raise CutOffError(
                f"the reply of {self!r} was cut off (finish_reason={reason!r}): give the server a"
                " larger context or max_tokens, or have the model reason less"
            )
        return "".join(chunk["text"] for chunk in chunks if chunk.get("type") == "text")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        try:
            yield
        except openai.OpenAIError as error:
            raise ModelError(f"{self!r} failed: {error}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self!r} did not reply as an OpenAI-compatible API does") from error


def _unbounded(schema: Any) -> Any:
    """A schema without its limits on lengths and numbers, which some strict modes reject."""
    if not isinstance(schema, Mapping):
        return schema
    return {
        key: _unbounded(part)
        for key, part in schema.items()
        if key not in _BOUNDS or isinstance(part, Mapping)  # a mapping is a property of that name
    }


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
