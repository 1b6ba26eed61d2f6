"""Read the secrets, certificates and URLs that a user has named.

The command line imports this at its start, so it must not import aiokafka.
"""

import re
import ssl
from pathlib import Path

from stream_app.errors import InputError, brief

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")

# The environment variables that hold secrets.
PASSWORD = "SPINESTREAM_SASL_PASSWORD"
KEY_PASSWORD = "SPINESTREAM_TLS_KEY_PASSWORD"

_HOST = r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*|\[[0-9A-Fa-f:.]+\]"
_URL = rf"https?://({_HOST})(:(?P<port>[0-9]{{1,5}}))?(/[!-~]*)?"


def trusting(certificates: str | None, flag: str) -> ssl.SSLContext:
    """A TLS context that trusts a file of certificates, or with None the system's."""
    try:
        return ssl.create_default_context(cafile=certificates)
    except OSError as error:
        raise InputError(
            f"{flag} {certificates}: cannot read PEM certificates from it ({error.strerror})"
        ) from error


def checked_url(url: str, flag: str) -> str:
    """Return an HTTP or HTTPS URL with no login in it, or raise `InputError`."""
    if "@" in url:
        raise InputError(
            f"{flag} takes no login, which would show in the process list; it has flags of its own"
        )
    match = re.fullmatch(_URL, url)
    if not match or int(match["port"] or 0) > 65535:
        raise InputError(f"{flag} '{brief(url)}' is not a URL, such as https://example.com:8081")
    return url


def secret_in(path: str) -> str:
    """A file's text, without a byte order mark or a final line break."""
    return Path(path).read_text("utf-8-sig", "replace").rstrip("\r\n")
