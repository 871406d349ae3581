"""The commands for your own text."""

import typer

app = typer.Typer()
