"""Run the CTRL notebook as a reader would, so that its views have controls, and type into one."""

import nbformat
from nbclient import NotebookClient

from genpapers.files import NOTEBOOKS

TYPING = """
import gc, ipywidgets
widgets = [each for each in gc.get_objects() if issubclass(type(each), ipywidgets.Widget)]
for text in (each for each in widgets if isinstance(each, ipywidgets.Text)):
    text.value = "the zebra"
assert any("zebra" in each.value for each in widgets if isinstance(each, ipywidgets.HTML))
"""
# CTRL's plots have no series of a single point, about which pandas 2 is apt to warn.
ONE_POINT = """
import matplotlib.figure, pandas
from genpapers.report import figures
from genpapers.runs.scores import Row
score = pandas.DataFrame([{"system": "a", "setting": "1", "value": 2.0, "low": 1.0, "high": 3.0}])
score["row"] = [Row("a", "A", colour="C0")]
figures.by_number(matplotlib.figure.Figure().subplots(), score)
"""


def allow_input(**_):
    """Tell the kernel what JupyterLab and Colab tell it: that somebody is there."""
    client.kc.allow_stdin = True


notebook = nbformat.read(NOTEBOOKS / "03_ctrl.ipynb", as_version=4)
[cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
cell.source += "\nexperiments, epochs, out = 'ctrl_attribution', 1, 'out'"
notebook.cells += [nbformat.v4.new_code_cell(source) for source in (TYPING, ONE_POINT)]
client = NotebookClient(notebook, on_notebook_start=allow_input)
client.execute()

outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
warnings = [output.text for output in outputs if output.get("name") == "stderr"]
assert not warnings, warnings
kinds = [kind for output in outputs for kind in output.get("data", {})]
figures, views = kinds.count("image/png"), kinds.count("application/vnd.jupyter.widget-view+json")
assert figures, "The notebook showed no figure."
assert views, "The notebook showed no view."
print(f"Figures: {figures}. Views: {views}.")
