"""Filling the templates in `report/templates`. In an HTML one, all text is escaped."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("genpapers.report"),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
)


def render(template: str, **values: object) -> str:
    """Return a page, or a part of one."""
    return _TEMPLATES.get_template(template).render(values)
