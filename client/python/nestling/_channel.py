"""Connects to a service, under the same rules for tokens and TLS as the binary."""

import ipaddress
import os
import sys
from pathlib import Path

import grpc

from ._errors import InputError, NestlingError

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.max_reconnect_backoff_ms", 3_000),
    ("grpc.enable_http_proxy", 0),  # A proxy would see a token that is sent in the clear.
]

File = str | os.PathLike[str] | None


def connect(address: str, plaintext: bool, tls_ca: File, tls_cert: File, tls_key: File) -> grpc.Channel:
    host, _, port = address.rpartition(":")
    if not port.isdigit() or "/" in host:
        raise InputError(f"{address!r} is not an address; give HOST:PORT, such as 127.0.0.1:7433")
    if (tls_cert is None) != (tls_key is None):
        raise InputError("mutual TLS needs both tls_cert and tls_key")
    target = f"dns:///{host or '127.0.0.1'}:{port}"
    if tls_ca is None and (plaintext or _on_this_machine(host)):
        return grpc.insecure_channel(target, _OPTIONS)
    trusted, key, certificate = (None if path is None else Path(path).read_bytes() for path in (tls_ca, tls_key, tls_cert))
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted, key, certificate), _OPTIONS)


def _on_this_machine(host: str) -> bool:
    try:
        ip = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() in ("", "localhost")
    return ip.is_loopback or ip.is_unspecified


def credentials(token: str | None) -> tuple[tuple[str, str], ...]:
    """The metadata of a call. The default file is read each time, since a service may have only just made it."""
    token = token or os.environ.get("NESTLING_TOKEN") or _default_token()
    return (("authorization", f"Bearer {token.strip()}"),) if token else ()


def _default_token() -> str | None:
    if sys.platform == "darwin":
        folder = Path.home() / "Library/Application Support"
    else:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    path = folder / "nestling" / "token"
    if not path.exists():
        return None
    if path.stat().st_mode & 0o077:
        raise NestlingError(f"other users have access to the token in {path}; delete the file, and nestling makes a new one")
    return path.read_text()
