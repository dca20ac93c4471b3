"""Small graphs, stand-in models and a loopback server for the tests of themes and answers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import polars as pl


def link(graph, pairs, relation="knows", at=2000, **options):
    frame = pl.DataFrame(list(pairs), ["entity", "value"], orient="row")
    return graph.add(frame, **{"source": "s"} | options, relation=relation, at=at, edge=True)


def state(graph, entity, relation, value, at=2000, **more):
    row = {"entity": entity, "relation": relation, "value": value, "at": at} | more
    return graph.add([row], source="s", edge=False)


def cliques(names, size=4):
    return [pair for name in names for pair in combinations([f"{name}{n}" for n in range(size)], 2)]


SHAPES = {
    "star": ([("hub", f"leaf{n}") for n in range(100)], 1),
    "parallel": ([("a", "b"), ("b", "a"), ("a", "a")], 0),
    "disconnected": ([*cliques("ab"), ("x", "y")], 2),
}


def items_in(prompt):
    """The numbered facts or findings of a prompt."""
    return [json.loads(line) for line in prompt.split("\n") if line.startswith('{"n"')]


def faithful(prompt):
    """Repeats and cites the first fact, or every finding, or the first two of every theme."""
    items = items_in(prompt)
    if "finding" in items[0]:
        texts = " ".join(item["finding"] for item in items)
        return json.dumps({"answer": texts, "cites": [item["n"] for item in items]})
    if "theme" in items[0]:
        summary = " + ".join(item["theme"] for item in items)
        return json.dumps({"label": f"over {len(items)}", "summary": summary, "cites": [1, 2]})
    text = "{subject} {relation} {value}".format(**items[0])
    if "Question:" in prompt:
        return json.dumps({"findings": [{"text": text, "cites": [1]}]})
    return json.dumps({"label": items[0]["subject"], "summary": text, "cites": [1]})


class Recorder:
    """A model that keeps its prompts."""

    def __init__(self, reply=faithful):
        self.reply, self.prompts = reply, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.reply(prompt)


def letter_counts(texts):
    return [[text.count(f"{letter}0") for letter in "abc"] for text in texts]


class Server(ThreadingHTTPServer):
    """An OpenAI-compatible server. Each of `faults` spoils one request, in turn.

    After those, `rule` gives a request's fault, if it has one.
    """

    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.faults, self.requests, self.closing = [], [], threading.Event()
        self.rule = lambda body: None
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.headers, body))
        fault = self.server.faults.pop(0) if self.server.faults else self.server.rule(body)
        if fault == "hang":
            self.server.closing.wait()
        elif isinstance(fault, int):
            self._send(fault, json.dumps({"error": {"message": "refused"}}).encode())
        elif isinstance(fault, tuple):
            self._send(fault[0], json.dumps({"error": {"message": fault[1]}}).encode())
        elif isinstance(fault, dict):
            self._send(200, json.dumps(fault).encode())
        elif isinstance(fault, bytes):
            self._send(200, fault)
        elif self.path.endswith("/embeddings"):
            vectors = enumerate(letter_counts(body["input"]))
            data = [{"index": n, "embedding": vector} for n, vector in vectors]
            self._send(200, json.dumps({"data": data[::-1]}).encode())
        else:
            message = {"content": fault or faithful(body["messages"][-1]["content"])}
            self._send(200, json.dumps({"choices": [{"message": message}]}).encode())

    def _send(self, status, content):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.send_header("location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
