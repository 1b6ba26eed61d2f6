"""The JSON API of `spinestream serve`.

- `routes`: each route and its handler.
- `requests`: reading and checking a request's parameters and events.
- `work_limits`: how much work one request may ask for.
- `openapi`: the OpenAPI document, generated from the routes.
"""
