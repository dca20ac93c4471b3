import json
import subprocess
import sys

import pytest

import tagkit
from tagkit._narrate.endpoint import Endpoint
from tagkit._narrate.errors import ModelError
from tagkit.errors import MissingExtraError
from tests.narration import Server, cliques, link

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


def test_a_server_without_schemas_is_asked_without_them(server, view):
    server.faults = [400]
    view.answer("Who?", Endpoint(server.url, "m"))
    assert ["response_format" in body for _, body in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{THEME}\n```",
        f"Sure {{here}} it is: {THEME} Anything else?",
        f'<think>{{"label": "draft", "summary": "draft"}}</think>{THEME}',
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


def test_importing_tagkit_imports_none_of_the_libraries():
    code = "import sys, tagkit; print({'openai', 'tqdm', 'igraph', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
