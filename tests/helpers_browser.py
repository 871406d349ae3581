"""A real JupyterLab on loopback, in a real Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
PATIENCE = 900  # seconds; only a hang takes this long

QUIET_BROWSER = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
QUIET_SERVER = [
    "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]  # fmt: skip
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every cell is in the page
}
NOTEBOOK = "window.jupyterapp.shell.currentWidget"

expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def jupyterlab(root, home):
    """Serve the folder `root`, with all of Jupyter's own files under `home`; yield an address."""
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    folders += ("JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    own = {name: str(home / name) for name in folders} | {"JUPYTER_TOKEN": secrets.token_hex()}
    for name, values in SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    command, log = [sys.executable, "-m", "jupyterlab", str(root), *QUIET_SERVER], home / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=os.environ | own, stdout=output, stderr=output) as server,
    ):
        try:
            while "is running at" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            info = json.loads(
                (home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json").read_text()
            )
            yield lambda name: f"{info['url']}doc/tree/{name}?token={info['token']}"
        finally:
            server.terminate()


@contextmanager
def new_page(width=1280, height=900):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        browser.close()


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function(
        f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.session?.kernel?.status == 'idle'"
    )


def run_all(page):
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")


def faults(page):
    """Return what a reader should never see in a notebook that has run."""
    return page.evaluate("""() => {
        const all = selector => [...document.querySelectorAll('.jp-Notebook ' + selector)];
        const prose = all('.jp-RenderedMarkdown :is(p, td, li)');
        const boxes = all(':is(.jp-RenderedHTMLCommon, .jp-OutputArea-output, .mathjax_ignore)');
        const found = {
            'stderr or an error': all('[data-mime-type$="stderr"], [data-mime-type$="error"]'),
            'a broken widget': all('.jupyter-widgets-error-widget'),
            'a broken equation': all('mjx-merror'),
            'raw TeX': prose.filter(e => e.innerText.includes('$')),
            'too wide': boxes.filter(e => e.clientWidth && e.scrollWidth > e.clientWidth + 2),
        };
        return Object.entries(found).flatMap(
            ([fault, elements]) => elements.map(e => `${fault}: ${e.innerText.slice(0, 300)}`));
    }""")
