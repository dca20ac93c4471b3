import json
import subprocess
import sys

import pytest

import tagkit
from tagkit._narrate import prompts
from tagkit._narrate.endpoint import Endpoint
from tagkit._narrate.errors import ModelError
from tagkit.errors import MissingExtraError
from tests.narration import Server, cliques, letter_counts, link

THEME = json.dumps({"label": "L", "summary": "S {x}", "cites": [1]})


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def view(graph):
    link(graph, cliques("a"))
    return graph.at()


def test_themes_answers_and_embeddings_through_a_server(server, graph):
    link(graph, cliques("abc"))
    endpoint = Endpoint(server.url, "tiny", options={"temperature": 0})
    themes = graph.at().themes(endpoint, embedder=Endpoint(server.url, "vectors"))
    assert (themes.model, themes.summarized) == ("tiny", 3)
    body = server.requests[0][1]
    assert (body["model"], body["temperature"]) == ("tiny", 0)
    cites = body["response_format"]["json_schema"]["schema"]["properties"]["cites"]
    assert cites["items"] == {"type": "integer", "minimum": 1, "maximum": 6}
    assert server.requests[3][1]["input"] == [
        f"{label}\n{summary}" for label, summary in themes.table.select("label", "summary").rows()
    ]
    assert graph.at().answer("Who knows b1?", endpoint).citations.height == 1


def test_vectors_come_in_the_order_of_their_texts(server):
    assert Endpoint(server.url, "m").embed(["a0", "c0"]) == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("fault", [429, 503, '{"label": "cut off', '{"label": 1, "summary": ""}'])
def test_a_passing_fault_is_tried_again(server, view, fault):
    server.faults = [fault]
    assert view.themes(Endpoint(server.url, "m")).summarized == 1
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([429] * 2, "429"),
        ([401], "401"),
        ([307], "307"),
        (["no JSON"] * 2, "did not reply with a JSON object"),
        ([b"<html>"], "OpenAI-compatible"),
        ([b'{"choices": []}'], "OpenAI-compatible"),
        ([THEME.replace("[1]", "[7]")], "cited none"),
    ],
)
def test_a_lasting_fault_is_named(server, view, faults, message):
    server.faults = list(faults)
    with pytest.warns(tagkit.TagkitWarning, match=message):
        themes = view.themes(Endpoint(server.url, "m", retries=1), max_failure_ratio=1)
    assert (themes.degraded, len(server.requests)) == (1, len(faults))


def test_a_time_out_fails_an_answer(server, view):
    server.faults = ["hang"] * 2
    with pytest.raises(ModelError, match="timed out"):
        view.answer("Who?", Endpoint(server.url, "m", timeout=0.05, retries=1))


def schemas_sent(server):
    return ["response_format" in body for _, body in server.requests]


def ask(endpoint, times):
    prompt = prompts.theme(["a"], ['{"n": 1, "subject": "a", "relation": "r", "value": "b"}'])
    return [json.loads(endpoint.complete(*prompt))["label"] for _ in range(times)]


@pytest.mark.parametrize("status", [400, 422, 500])
@pytest.mark.parametrize(
    ("message", "attempts"), [("response_format type must be text or json_object", 1), ("no", 3)]
)
def test_a_server_without_schemas_is_asked_without_them(server, status, message, attempts):
    server.rule = lambda body: (status, message) if "response_format" in body else None
    assert ask(Endpoint(server.url, "m", retries=0), 4) == ["a"] * 4
    assert schemas_sent(server) == [True, False] * attempts + [False] * (4 - attempts)


def test_unrelated_rejections_do_not_cost_the_schema(server):
    server.faults = [400, None, None] * 3
    ask(Endpoint(server.url, "m"), 7)
    assert schemas_sent(server) == [True, False, True] * 3 + [True]


def test_a_strict_mode_without_bounds_still_gets_the_shape(server):
    rejection = 400, "Invalid schema for response_format: 'minLength' is not permitted"
    server.rule = lambda body: rejection if "minLength" in json.dumps(body) else None
    ask(Endpoint(server.url, "m"), 2)
    assert schemas_sent(server) == [True] * 3
    shape = server.requests[-1][1]["response_format"]["json_schema"]
    assert shape["strict"] is True
    assert shape["schema"]["properties"]["cites"] == {"type": "array", "items": {"type": "integer"}}


def replying(content, reason="stop", **message):
    return {"choices": [{"finish_reason": reason, "message": {"content": content, **message}}]}


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (replying(f"A first try: {THEME} No, better", "length"), "cut off.*'length'", 2),
        (replying(None, "model_length"), "cut off", 2),
        (replying(f"<think>Perhaps {THEME}"), "cut off inside its reasoning", 2),
        (replying(f"<think>a</think>[THINK]{THEME}"), "cut off inside its reasoning", 2),
        (replying(f"{THEME}</think>"), "did not reply with a JSON object", 2),
        (replying("", reasoning_content=THEME), "did not reply with a JSON object", 2),
        (replying(None, refusal="I will not."), "refused to reply: I will not", 1),
        (replying([{"type": "refusal", "refusal": "No."}]), "refused to reply: No", 1),
        (replying(THEME, "content_filter"), "refused to reply.*content_filter", 1),
    ],
)
def test_a_draft_or_a_refusal_is_named_and_never_stored(server, view, reply, message, requests):
    server.rule, endpoint = lambda body: reply, Endpoint(server.url, "m")
    with pytest.warns(tagkit.TagkitWarning, match=message):
        view.themes(endpoint, max_failure_ratio=1)
    assert view.themes(endpoint).table["method"].to_list() == ["roster"]
    assert len(server.requests) == requests


def test_content_may_come_in_chunks(server, view):
    draft = {"type": "text", "text": THEME.replace("L", "draft")}
    thinking = {"type": "thinking", "thinking": [draft]}
    halves = [{"type": "text", "text": half} for half in (THEME[:9], THEME[9:])]
    server.faults = [replying([thinking, halves[0], thinking, halves[1]])]
    assert view.themes(Endpoint(server.url, "m")).table["label"].to_list() == ["L"]


@pytest.mark.parametrize("indexes", [[{}, {}], [{}, {"index": 1}]])
def test_vectors_may_lack_an_index(server, indexes):
    server.faults = [{"data": [{"embedding": [n]} | index for n, index in enumerate(indexes)]}]
    assert Endpoint(server.url, "m").embed(["a", "b"]) == [[0], [1]]


def test_too_few_vectors_are_an_error(server):
    server.faults = [{"data": [{"embedding": [1]}]}]
    with pytest.raises(ModelError, match="1 vectors for 2 texts"):
        Endpoint(server.url, "m").embed(["a", "b"])


@pytest.mark.parametrize("status", [400, 413, 422])
def test_batches_shrink_to_the_servers_limit(server, status):
    server.rule = lambda body: status if len(body["input"]) > 10 else None
    endpoint, texts = Endpoint(server.url, "m"), ["a0" * n for n in range(35)]
    assert endpoint.embed(texts) == endpoint.embed(texts) == letter_counts(texts)
    sizes = [len(body["input"]) for _, body in server.requests]
    assert sizes == [32, 16, *[8, 8, 8, 8, 3] * 2]
    server.rule = lambda body: status
    with pytest.raises(ModelError, match=str(status)):
        endpoint.embed(texts)


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{THEME}\n```",
        f"Sure {{here}} it is: {THEME} Anything else?",
        f'<think>{{"label": "draft", "summary": "draft"}}</think>{THEME}',
        f'{{"label": "draft", "summary": "draft"}}</think>{THEME}',
        THEME.replace("[1]", '[1], "note": "<think> and </think> are tags"'),
        THEME.replace("[1]", '"[1]"'),
        json.loads(THEME),
    ],
)
def test_json_is_found_in_untidy_replies(view, reply):
    assert view.themes(lambda prompt: reply).table.select("label", "summary").rows() == [
        ("L", "S {x}")
    ]


@pytest.mark.parametrize("key", [None, "mine"])
def test_nothing_ambient_is_sent_or_followed(server, view, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
    with Server() as other:
        for name in ("OPENAI_BASE_URL", "http_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        view.themes()
        view.themes(Endpoint(server.url, "m", api_key=key))
    [(headers, _)] = server.requests
    assert "ambient" not in str(headers) and other.requests == []
    assert headers["authorization"] == (key and f"Bearer {key}")


@pytest.mark.parametrize("url", [None, "", "localhost:11434", "http://["])
def test_an_endpoint_must_be_named(url):
    with pytest.raises(tagkit.InputError, match="base_url"):
        Endpoint(url, "m")


def test_a_credential_in_the_url_is_refused_and_not_repeated(server):
    with pytest.raises(tagkit.InputError, match="api_key") as caught:
        Endpoint(server.url.replace("//", "//me:secret@"), "m")
    assert "secret" not in str(caught.value)


def test_a_missing_client_says_how_to_get_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[llm\]"'):
        Endpoint(server.url, "m")


@pytest.mark.slow
def test_importing_tagkit_imports_none_of_the_libraries():
    code = "import sys, tagkit; print({'openai', 'tqdm', 'igraph', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
