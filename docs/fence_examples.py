"""For the site's build: show the example that ends a docstring as code."""

import re
from typing import Any

import griffe

EXAMPLE = re.compile(r"^>>> .*", re.DOTALL | re.MULTILINE)


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
