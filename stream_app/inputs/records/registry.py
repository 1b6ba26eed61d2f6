"""Avro schemas, which come from a registry over Confluent's HTTP API.

A registry gives the same answer for a schema that does not exist and for one that this user may not
see: Karapace says 404 to both, and others 403. In the first case the record is stray bytes, and
must be rejected. In the second it is good, and must wait. Registries count their ids upward, so a
record is rejected only if its id lies well past the highest that the registry has given out.
"""

import base64
import json
import re
import ssl
import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from stream_app.errors import EventError, SpinestreamError, brief
from stream_app.inputs.records.avro import Schema
from stream_app.inputs.records.framing import SchemaId
from stream_app.inputs.records.values import Decoded

_TIMEOUT_SECONDS = 10
_FAULT_SECONDS = 60  # how long a schema that cannot be used is remembered
_MAX_SCHEMAS = 1000
_MAX_REFERENCES = 200
_MAX_BYTES = 4 << 20
_NOT_FOUND = (40401, 40403)  # Confluent's error codes, for a subject and for a schema
_MAX_LIKELY_ID = 2**24 - 1  # for a registry that shows nothing to go by
# So many ids past the highest that a registry reports may exist, because its replica can lag.
_RECENT_IDS = 50
_LATER_IDS = 500  # the same past a topic's own id, if the registry reports no highest
_RETRY_SECONDS = 1.0
# The errors that reading a malformed answer can raise.
_MALFORMED = (ValueError, KeyError, TypeError, OverflowError, RecursionError)


class SchemaRequest(NamedTuple):
    """A schema as a record names it. One id means different schemas in different contexts.

    `subject` is the usual name for the schemas of such records: `TOPIC-value` or `TOPIC-key`.
    `context` is empty unless the mapping gives one.
    """

    id: SchemaId
    subject: str
    context: str = ""

    @property
    def full_subject(self) -> str:
        return _in_context(self.subject, self.context)


class SchemaWanted(Exception):
    """Call `Registry.fetch` with `request`, which may take long, and try the record again."""

    def __init__(self, request: SchemaRequest) -> None:
        self.request = request


class RegistryDown(SpinestreamError):
    """The registry gave no usable answer. That is no fault of the record."""


class _Withheld(RegistryDown):
    """The registry says that there is no such schema, or that this user may not see it."""


class Registry:
    """A schema registry's client and cache. Only `fetch` does I/O.

    `login` is a user's name and password.
    """

    def __init__(
        self, url: str, context: ssl.SSLContext | None = None, login: tuple[str, str] | None = None
    ) -> None:
        self.url = url.rstrip("/")
        self._context = context
        self._authorization: str | None = None
        if login:
            self._authorization = "Basic " + base64.b64encode(":".join(login).encode()).decode()
        self._schemas: dict[SchemaRequest, Schema] = {}
        # For a schema that cannot be used: why, and when to ask again.
        self._faults: dict[SchemaRequest, tuple[str, float]] = {}
        self._wanted: set[SchemaRequest] = set()  # those that await `fetch`
        self._highest_read: dict[str, int] = {}  # the highest id decoded, for each full subject

    def decode(self, request: SchemaRequest, data: bytes) -> Decoded:
        """Read a value that has no framing. Raises `SchemaWanted` or `EventError`."""
        schema = self._schemas.get(request)
        if schema:
            decoded = schema.decode(data)
            number = request.id.value
            if isinstance(number, int) and not request.id.is_global:
                subject = request.full_subject
                self._highest_read[subject] = max(number, self._highest_read.get(subject, 0))
            return decoded
        fault, until = self._faults.get(request, ("", 0))
        if time.monotonic() < until:
            raise EventError(f"schema {request.id.value}: {fault}")
        self._wanted.add(request)
        raise SchemaWanted(request)

    def fetch(self, request: SchemaRequest) -> None:
        """Learn a schema that `decode` wanted, or that there is none to use.

        Raises `RegistryDown`.
        """
        if request not in self._wanted:  # two readers wanted it, and the other has asked
            return
        self._wanted.remove(request)
        for cache in (self._schemas, self._faults):
            if len(cache) >= _MAX_SCHEMAS:
                cache.clear()
        try:
            entry = self._entry(request)
            self._schemas[request] = Schema(*self._definitions(entry, request.context, seen=set()))
        except EventError as error:
            self._faults[request] = str(error), time.monotonic() + _FAULT_SECONDS

    def _entry(self, request: SchemaRequest) -> dict[str, Any]:
        """The registry's entry for an id. Raises `EventError` only if there surely is none."""
        with suppress(_Withheld):
            return self._look_up(request)
        number = request.id.value
        # Nothing tells a GUID or a global id that could be real from one that could not.
        if isinstance(number, str) or request.id.is_global:
            raise self._withheld(request)
        if number <= self._highest_possible_id(request):
            raise self._withheld(request)
        if number <= _MAX_LIKELY_ID:  # a replica that was far behind may have caught up
            time.sleep(_RETRY_SECONDS)
            with suppress(_Withheld):
                return self._look_up(request)
        raise EventError("the registry has no such schema")

    def _look_up(self, request: SchemaRequest) -> dict[str, Any]:
        if request.id.is_global:
            return self._by_global_id(request.id)
        if isinstance(request.id.value, str):
            return self._get(f"/schemas/guids/{request.id.value}")
        return self._by_number(request.id.value, request)

    def _by_number(self, number: int, request: SchemaRequest, **query: str) -> dict[str, Any]:
        """Ask with the topic's subject, from which a registry finds the context.

        A schema may be under another subject, such as its record's name, so then ask without.
        """
        path = f"/schemas/ids/{number}"
        with suppress(_Withheld):
            return self._get(path, subject=request.full_subject, **query)
        if request.context:
            query["subject"] = _in_context("", request.context)
        return self._get(path, **query)

    def _by_global_id(self, schema_id: SchemaId) -> dict[str, Any]:
        """Only Apicurio's own API knows these ids. It lies beside its copy of Confluent's."""
        api = re.fullmatch(r"(.*/apis)/ccompat/v\d+", self.url)
        if api is None:
            raise self._down(
                f"a record names schema {schema_id.value} by Apicurio's global id, so "
                "--schema-registry must end in /apis/ccompat/v6 or a later version; or, if there "
                f"is no such schema, add reject_schemas = [{schema_id.value}] to the source"
            )
        url = f"{api[1]}/registry/v2/ids/globalIds/{schema_id.value}?dereference=true"
        status, body = self._ask(url)
        if status in (403, 404):
            raise _Withheld
        if status != 200 or not body.lstrip().startswith((b"{", b"[", b'"')):
            raise self._unusable(status, body)
        return {"schema": body}

    def _highest_possible_id(self, request: SchemaRequest) -> int:
        """An id past which the registry surely has no schema.

        A registry reports its highest id only along with a schema, so this asks for one that the
        topic uses.
        """
        subject = request.full_subject
        known = self._highest_read.get(subject)
        try:
            if known is None:
                known = int(self._get(f"/subjects/{quote(subject, '')}/versions/latest")["id"])
            reported = self._by_number(known, request, fetchMaxId="true").get("maxId")
            return known + _LATER_IDS if reported is None else int(reported) + _RECENT_IDS
        except (RegistryDown, *_MALFORMED):
            return (known or 0) + _MAX_LIKELY_ID

    def _definitions(self, entry: dict[str, Any], context: str, seen: set[str]) -> list[Any]:
        """The schemas that an entry refers to, and then its own. `seen` are paths already read.

        A reference that names no context is in that of the entry.
        """
        kind = entry.get("schemaType") or "AVRO"
        if kind != "AVRO":
            raise EventError(f"it is {brief(str(kind))}, not Avro")
        definitions = []
        try:
            context = _context_of(entry.get("subject") or "") or context
            for reference in entry.get("references") or ():
                subject = _in_context(reference["subject"], context)
                path = f"/subjects/{quote(subject, '')}/versions/{int(reference['version'])}"
                if path not in seen and len(seen) < _MAX_REFERENCES:
                    seen.add(path)
                    referred = self._get(path, deleted="true")
                    definitions += self._definitions(referred, _context_of(subject), seen)
            return [*definitions, json.loads(entry["schema"])]
        except _MALFORMED as error:
            raise EventError(
                f"the registry's entry cannot be used ({brief(str(error), 200)})"
            ) from error

    def _get(self, path: str, **query: str) -> dict[str, Any]:
        """An entry that has a schema. Raises `RegistryDown`."""
        status, body = self._ask(f"{self.url}{path}?{urlencode(query)}".removesuffix("?"))
        entry = _object(body)
        if status == 200 and isinstance(entry.get("schema"), str):
            return entry
        # Any other 404 is a wrong address.
        if status == 403 or (status == 404 and entry.get("error_code") in _NOT_FOUND):
            raise _Withheld(
                f"the schema registry at {self.url} does not give {brief(path, 200)} to this user"
            )
        raise self._unusable(status, body)

    def _ask(self, url: str) -> tuple[int, bytes]:
        request = Request(url, headers={"Accept": "application/vnd.schemaregistry.v1+json, */*"})
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            try:
                response = urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._context)
            except HTTPError as error:
                response = error
            with response:
                body = response.read(_MAX_BYTES)
                if response.length:  # a part of a schema would be taken for a broken one
                    raise HTTPException("its answer is cut short, or too long")
                return response.status, body
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise self._down(_diagnosis(cause)) from error

    def _withheld(self, request: SchemaRequest) -> RegistryDown:
        schema = json.dumps(request.id.value)
        key_advice = (
            " If the key is not Avro, set key_format." if request.subject.endswith("-key") else ""
        )
        return self._down(
            f"it does not give schema {schema}, which a record of {request.subject} names."
            f"{key_advice} Check that --schema-registry-username may read that schema's subject, "
            "and the source's schema_context; or, if there is no such schema, "
            f"add reject_schemas = [{schema}] to the source"
        )

    def _unusable(self, status: int, body: bytes) -> RegistryDown:
        if status == 401:
            return self._down(
                "it refused access (HTTP 401); check --schema-registry-username and its password"
            )
        message = _object(body).get("message")
        said = f" ({brief(str(message), 200)})" if message else ""
        return self._down(
            f"it answered HTTP {status} with no schema{said}; check --schema-registry"
        )

    def _down(self, why: str) -> RegistryDown:
        return RegistryDown(f"cannot use the schema registry at {self.url}: {why}")


def _context_of(subject: str) -> str:
    """The context that a subject's name has in front, as in `:.staging:payments-value`."""
    qualified = re.match(r":(\.[^:]*):", subject)
    return qualified[1] if qualified else ""


def _in_context(subject: str, context: str) -> str:
    return f":{context}:{subject}" if context and not _context_of(subject) else subject


def _object(body: bytes) -> dict[str, Any]:
    """A JSON object, or an empty one if the body is anything else."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _diagnosis(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "pass --schema-registry-ca FILE"
        )
    return brief(str(error), 200)
