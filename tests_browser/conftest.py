import pytest

from tests_browser.lab import jupyter_lab


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.new_notebook()
        lab.run("import tagkit")
        yield lab


@pytest.fixture
def lab(started):
    """A notebook that has imported tagkit. No test may reach another host, or fail in a script."""
    yield started
    assert (started.outside, started.errors) == ([], [])
