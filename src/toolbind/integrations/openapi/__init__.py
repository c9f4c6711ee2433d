"""A REST API as tools, from its OpenAPI document; see docs/openapi.md."""

from toolbind.integrations.openapi.loading import load_openapi

__all__ = ["load_openapi"]
