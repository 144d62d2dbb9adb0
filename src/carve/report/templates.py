"""Pages are filled in here alone, so that users' text is always escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from carve.gate.result import number
from carve.results import describe


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("carve.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": number, "describe": describe}
    return environment.get_template(template).render(values)
