import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import tagkit

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough",
    settings.get_profile("quick"),
    max_examples=500,
    derandomize=False,
    phases=list(Phase),
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture
def graph():
    return tagkit.Graph(identity="me")


@pytest.fixture(scope="session")
def real_data():
    if "TAGKIT_DATA" not in os.environ:
        pytest.skip("TAGKIT_DATA does not point at the public data sets")
    return Path(os.environ["TAGKIT_DATA"])
