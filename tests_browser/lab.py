"""A JupyterLab of one's own on this machine, open in Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

THEMES = {"light": "JupyterLab Light", "dark": "JupyterLab Dark"}
PATIENCE = 60
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


class Lab:
    """A page that shows one notebook at a time. `outside` lists what it asked of other hosts."""

    def __init__(self, page, folder, address, token):
        self.page, self.folder, self._address, self._token = page, folder, address, token
        self.outside, self.errors = [], []
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), self._refuse)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._log)

    def _log(self, message):
        # A widget's faults are caught and logged. Its script is served from a blob.
        if message.type in ("error", "warning") and "blob:" in f"{message.text}{message.location}":
            self.errors.append(message.text)

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def open(self, name):
        self.page.goto(f"{self._address}lab/tree/{name}?reset&token={self._token}")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def new_notebook(self):
        kernel = {"name": "python3", "display_name": "Python 3"}
        notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.folder / "new.ipynb")
        self.open("new.ipynb")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, given]) => { await jupyterapp.commands.execute(name, given) }",
            [name, arguments],
        )

    def run(self, code, *, fails=False):
        """Run code in a new last cell, and return its output."""
        self.page.evaluate(
            """code => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.model.sharedModel.addCell({cell_type: "code", source: code});
                notebook.activeCellIndex = notebook.widgets.length - 1;
            }""",
            code,
        )
        self.command("notebook:run-cell")
        cells = self.page.locator(".jp-Cell")
        output = cells.nth(cells.count() - 1).locator(".jp-OutputArea")
        assert fails or "Traceback" not in output.inner_text(), output.inner_text()
        return output

    def set_theme(self, theme):
        self.command("apputils:change-theme", theme=THEMES[theme])
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", THEMES[theme])
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


@contextmanager
def jupyter_lab(folder, *, height=1000, scale=1):
    """Serve a folder, with settings of its own, on a free port of the loopback address."""
    browser = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert browser, "install Chromium, or set CHROMIUM to its path"
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with _server(folder) as (address, token), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=["--disable-quic"])
        page = chromium.new_page(
            viewport={"width": 1300, "height": height}, device_scale_factor=scale
        )
        page.set_default_timeout(PATIENCE * 1000)
        yield Lab(page, folder, address, token)
        chromium.close()


@contextmanager
def _server(folder):
    own, token = folder / ".jupyter", secrets.token_hex()
    for name, values in SETTINGS.items():
        path = own / "settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(own / "config"),
        "JUPYTER_RUNTIME_DIR": str(own / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(own / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(own / "workspaces"),
        "IPYTHONDIR": str(own / "ipython"),
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", "--port=0"),
        *("--expose-app-in-browser", "--LabApp.extension_manager=readonly", "--log-level=WARN"),
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    with (own / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
    try:
        yield _address(server, own / "runtime" / f"jpserver-{server.pid}.json"), token
    finally:
        server.terminate()
        server.wait()


def _address(server, notice):
    deadline = time.monotonic() + PATIENCE
    while not (notice.exists() and notice.stat().st_size):
        assert server.poll() is None, f"JupyterLab stopped: see {notice.parents[1] / 'log'}"
        assert time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(0.1)
    return json.loads(notice.read_text())["url"]
