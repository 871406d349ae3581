"""A reader runs a notebook in JupyterLab, and plays with it."""

import nbformat
import pytest
from playwright.sync_api import expect

import helpers_browser as browser
from genpapers.files import NOTEBOOKS

TYPED = "<img src=x> costs $1 or $2"


@pytest.mark.skipif(not browser.BROWSER, reason="needs Chromium or Chrome on PATH")
def test_a_notebook_runs_cleanly_and_its_views_follow_their_controls(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "03_ctrl.ipynb", as_version=4)
    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    cell.source += f"\nexperiments, epochs, out = 'ctrl_attribution', 1, {str(tmp_path / 'out')!r}"
    nbformat.write(notebook, tmp_path / "ctrl.ipynb")

    with browser.jupyterlab(tmp_path, tmp_path / "home") as address, browser.new_page() as page:
        browser.open_notebook(page, address("ctrl.ipynb"))
        browser.run_all(page)
        assert not browser.faults(page)
        steering, penalties = (
            page.locator(".jp-OutputArea-output:has(.widget-vbox)").nth(index) for index in (0, 1)
        )
        expect(steering).to_contain_text("Model: CTRL, for the built-in grammar (profile demo")

        steering.get_by_role("combobox").select_option("Music")
        steering.get_by_role("textbox").fill(TYPED)
        steering.get_by_role("textbox").press("Enter")
        expect(steering).to_contain_text(f"Music {TYPED}")
        expect(steering).to_contain_text("can only spell them out: img, src, x, costs, or")
        assert steering.locator("img, mjx-container").count() == 0

        before = penalties.locator("table").inner_text()
        penalties.get_by_role("slider").last.press("Home")  # the shift
        expect(penalties).to_contain_text("the largest logit is -")
        assert penalties.locator("table").inner_text() != before

        equations = ".jp-RenderedMarkdown mjx-container[display]"
        assert page.locator(f".jp-MarkdownCell {equations}").count() == 2
        assert page.locator(f".jp-OutputArea {equations}").count() >= 2  # above the library's code
        assert "it/s" not in page.locator(".jp-Notebook").inner_text()
        assert not browser.faults(page)
