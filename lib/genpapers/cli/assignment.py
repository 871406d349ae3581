"""The commands for a course."""

import typer

app = typer.Typer(help="Make, check and grade assignments.", no_args_is_help=True)
