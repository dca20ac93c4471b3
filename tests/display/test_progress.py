import sys
import threading
from io import StringIO

import ipykernel  # noqa: F401 - to import a kernel is not to run in one
import pytest

from tagkit import _progress
from tagkit._progress import progress, stage


class Terminal(StringIO):
    def __init__(self):
        super().__init__()
        self.changed = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def shows(self, text):
        with self.changed:
            return self.changed.wait_for(lambda: text in self.getvalue(), 30)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress, "_TICK_SECONDS", 0.005)


def test_stages_and_loops_inside_a_stage_share_its_line(hasty, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with stage("loading"):
        assert terminal.shows("loading [00:")
        with stage("indexing"):
            assert terminal.shows("indexing [00:")
        for number in progress(range(2), "answering", unit="question"):
            assert terminal.shows(f"answering: {number} of 2")
    assert "\n" not in terminal.getvalue()
    assert not terminal.getvalue().rstrip("\r").rpartition("\r")[2].strip()


def test_a_pipe_gets_nothing(hasty, capsys):
    with stage("loading"):
        assert list(progress(range(2), "answering", unit="question")) == [0, 1]
    assert capsys.readouterr() == ("", "")
