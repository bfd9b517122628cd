"""The OpenAPI description as a page that needs no script."""

import json
from html import escape
from typing import Any

_LIMITS = ("default", "enum", "minimum", "maximum", "maxLength", "maxItems")


def render_reference(description: dict[str, Any]) -> str:
    """Each route, then each kind of object that a request holds."""
    parts = []
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            bodies = route.get("requestBody", {}).get("content", {}).items()
            takes = "".join(
                f" Takes {escape(kind)}: {_kind(body['schema'])}." for kind, body in bodies
            )
            parts.append(
                f"<h3>{method.upper()} {escape(path)}</h3><p>{escape(route['description'])}{takes}"
            )
    for name, schema in description["components"]["schemas"].items():
        rows = "".join(
            f"<tr><td>{escape(field)}<td>{_kind(own)}<td>"
            + escape(", ".join(f"{key} {json.dumps(own[key])}" for key in _LIMITS if key in own))
            for field, own in schema["properties"].items()
        )
        about = escape(schema.get("description", ""))
        if "ValidationError" not in name:
            parts.append(f'<h3 id="{name}">{name}</h3><p>{about}<table>{rows}</table>')
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>qari_hf API</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="stylesheet" href="static/page.css"><main><h1>qari_hf API</h1>'
        f'<p>For programs: <a href="openapi.json">openapi.json</a>.{"".join(parts)}</main></html>'
    )


def _kind(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    return f"list of {_kind(schema['items'])}" if "items" in schema else schema.get("type", "any")
