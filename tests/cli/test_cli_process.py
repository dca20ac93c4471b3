"""What only a real process shows: pipes, signals and encodings."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import tagkit
from tagkit.cli import main
from tests.storage.systems import posix_only


@pytest.fixture
def stored(tmp_path):
    graph = tagkit.Graph(tmp_path / "g")
    graph.add({"entity": "ann", "value": "Łódź"}, relation="city", at=2020, edge=False, source="s")
    return graph


def start(*words, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, "-m", "tagkit", *map(str, words)]
    environment = os.environ | environment
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, env=environment)


def into_closed_pipe(*words):
    reader, writer = os.pipe()
    os.close(reader)
    with start(*words, stdout=writer) as process:
        os.close(writer)
        return process.communicate()[1].decode(), process.returncode


def test_a_closed_pipe_ends_quietly(stored):
    assert into_closed_pipe("check", stored.path) == ("", 141)


def test_a_receipt_survives_a_closed_pipe(stored):
    errors, code = into_closed_pipe("erase", stored.path, "ann", "--reason", "request")
    assert code == 141 and stored.verify(json.loads(errors[errors.index("{") :]))


@pytest.mark.slow
@posix_only
def test_ctrl_c_during_a_query(stored, tmp_path, request):
    # A job in the background ignores Ctrl-C, and would pass that on to the command.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    begun = tmp_path / "begun.csv"
    query = f"COPY (SELECT 1) TO '{begun}'; SELECT sum(range) FROM range(1000000000000)"
    with start("sql", stored.path, query) as process:
        try:
            while not begun.exists() and process.poll() is None:
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == (b"", b"tagkit: error: interrupted\n")
        finally:
            process.kill()
    assert process.returncode == 130


def test_ctrl_c_does_not_part_an_erasure_from_its_receipt(stored, monkeypatch, capsys):
    erase, handler = tagkit.Graph.erase, signal.getsignal(signal.SIGINT)

    def interrupted(*arguments, **options):
        receipt = erase(*arguments, **options)
        signal.raise_signal(signal.SIGINT)
        return receipt

    monkeypatch.setattr(tagkit.Graph, "erase", interrupted)
    assert main(["erase", str(stored.path), "ann", "--reason", "request"]) == 0
    assert stored.verify(json.loads(capsys.readouterr().out))
    assert signal.getsignal(signal.SIGINT) is handler


def test_json_is_utf8_in_any_locale(stored):
    words = ("resolve", stored.path, "ann", "city", "--json")
    with start(*words, PYTHONIOENCODING="ascii") as process:
        assert json.loads(process.communicate()[0])["held"][0]["value"] == "Łódź"
