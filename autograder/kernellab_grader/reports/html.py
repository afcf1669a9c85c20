"""The templates of the class report and the feedback page."""

from collections.abc import Callable

import jinja2


def load_template(folder: str, name: str, **filters: Callable[..., str]) -> jinja2.Template:
    """The template `name` in this folder of `reports/`. It escapes all text, and refuses a name that it isn't given."""
    loader = jinja2.PackageLoader(__package__, folder)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(filters)
    return environment.get_template(name)
