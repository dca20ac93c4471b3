"""Prints what pip would install on Windows. Its `--platform` leaves markers to this system."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

WINDOWS = {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"}
# Large, and of no use to the tests that run there.
LEFT_OUT = {"anywidget", "jupyterlab", "nbclient", "playwright"}
LEFT_OUT |= {"graspologic-native", "networkx", "openai", "scipy"}
# What pytest and tqdm ask for on Windows alone.
INDIRECT = ["colorama"]

PROJECT = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]


def on_windows(lines: list[str]) -> Iterator[str]:
    for requirement in map(Requirement, lines):
        applies = requirement.marker is None or requirement.marker.evaluate(WINDOWS)
        if requirement.name == PROJECT["name"]:
            for extra in requirement.extras:
                yield from on_windows(PROJECT["optional-dependencies"][extra])
        elif applies and requirement.name not in LEFT_OUT:
            requirement.marker = None
            yield str(requirement)


if __name__ == "__main__":
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["test"], *INDIRECT]
    print(*sorted(set(on_windows(wanted))), sep="\n")
