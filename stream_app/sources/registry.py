"""Avro in Confluent's framing, whose schemas come from a registry over HTTP."""

import base64
import json
import ssl
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

from stream_app.errors import EventError, SpinestreamError, brief
from stream_app.sources.avro import Schema

_TIMEOUT_SECONDS = 10
_DOUBT_SECONDS = 1.0  # a registry's replica may not have a new schema at once
_ABSENT_SECONDS = 60
_MOST_SCHEMAS = 1000
_MOST_REFERENCES = 200
_MOST_BYTES = 4 << 20
_NO_SUCH_SCHEMA = 40403


class SchemaWanted(Exception):
    """Call `Registry.fetch` with `number`, which may take long, and try the record again."""

    def __init__(self, number: int) -> None:
        self.number = number


class RegistryDown(SpinestreamError):
    """The registry gave no usable answer. That is no fault of the record."""


class _NoSuchSchema(Exception):
    pass


class Registry:
    """Only `fetch` does I/O. `login` is a user's name and password."""

    def __init__(self, url: str, context: ssl.SSLContext | None = None, login: tuple[str, str] | None = None) -> None:
        self.url, self._context = url.rstrip("/"), context
        self._login = login and "Basic " + base64.b64encode(":".join(login).encode()).decode()
        self._schemas: dict[int, Schema] = {}
        self._faults: dict[int, tuple[str, float]] = {}  # and until when each is believed

    def decode(self, data: bytes) -> Any:
        """Read a zero byte, a schema's number and a value. Raises `SchemaWanted` or `EventError`."""
        if len(data) < 5 or data[0]:
            raise EventError("the record is not Avro in Confluent's framing, which begins with 0 and a schema's id")
        if schema := self._schemas.get(number := int.from_bytes(data[1:5])):
            return schema.decode(data[5:])
        fault, until = self._faults.get(number, ("", 0))
        if time.monotonic() < until:
            raise EventError(f"schema {number}: {fault}")
        raise SchemaWanted(number)

    def fetch(self, number: int) -> None:
        """Learn a schema, or that there is none to use. Raises `RegistryDown`."""
        for cache in (self._schemas, self._faults):
            if len(cache) >= _MOST_SCHEMAS:
                cache.clear()
        try:
            self._schemas[number] = Schema(*self._definitions(self._entry(number), set()))
        except EventError as error:
            self._faults[number] = str(error), time.monotonic() + _ABSENT_SECONDS

    def _entry(self, number: int) -> dict[str, Any]:
        for pause in (0, _DOUBT_SECONDS):
            time.sleep(pause)
            try:
                return self._get(f"/schemas/ids/{number}")
            except _NoSuchSchema:
                continue
        raise EventError("the registry has no such schema")

    def _definitions(self, entry: dict[str, Any], seen: set[str]) -> list[Any]:
        """An entry's schema, after all those that it refers to."""
        if (kind := entry.get("schemaType") or "AVRO") != "AVRO":
            raise EventError(f"it is {brief(str(kind))}, not Avro")
        definitions = []
        try:
            for reference in entry.get("references") or ():
                path = f"/subjects/{quote(reference['subject'], '')}/versions/{int(reference['version'])}?deleted=true"
                if path not in seen and len(seen) < _MOST_REFERENCES:
                    seen.add(path)
                    definitions += self._definitions(self._get(path), seen)
            return [*definitions, json.loads(entry["schema"])]
        except (ValueError, KeyError, TypeError, RecursionError, _NoSuchSchema) as error:
            raise EventError(f"the registry's entry cannot be used ({brief(str(error), 200)})") from error

    def _get(self, path: str) -> dict[str, Any]:
        request = Request(self.url + path, headers={"Accept": "application/vnd.schemaregistry.v1+json, */*"})
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        try:
            try:
                response = urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._context)
            except HTTPError as error:
                response = error
            with response:
                status, body = response.status, _object(response.read(_MOST_BYTES))
        except (OSError, HTTPException) as error:
            raise self._down(_diagnosis(error.reason if isinstance(error, URLError) else error)) from error
        if status == 200 and isinstance(body.get("schema"), str):
            return body
        if status == 404 and body.get("error_code") == _NO_SUCH_SCHEMA:  # any other 404 is a wrong address
            raise _NoSuchSchema
        if status in (401, 403):
            raise self._down(f"it refused access (HTTP {status}); check --schema-registry-username and its password")
        raise self._down(f"it answered HTTP {status} with no schema; check --schema-registry")

    def _down(self, why: str) -> RegistryDown:
        return RegistryDown(f"cannot use the schema registry at {self.url}: {why}")


def _object(body: bytes) -> dict[str, Any]:
    try:
        return value if isinstance(value := json.loads(body), dict) else {}
    except (ValueError, RecursionError):
        return {}


def _diagnosis(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); pass --schema-registry-ca FILE"
    return brief(str(error), 200)
