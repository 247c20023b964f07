"""Addresses of the form HOST:PORT."""

import ipaddress

from hpt_orchestrator.model.errors import InputError


def split(address: str, flag: str = "The address") -> tuple[str, int]:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536) or "/" in host:
        raise InputError(f"{flag} must be HOST:PORT, as in 127.0.0.1:7420, but it is {address!r}.")
    return host, int(port)


def is_wildcard(host: str) -> bool:
    return host in ("", "0.0.0.0", "[::]")


def is_loopback(address: str) -> bool:
    host = split(address)[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def dialable(listening: str, host: str) -> str:
    """Return an address to call, given one that may mean "every interface" of `host`."""
    bound, port = split(listening)
    return f"{host}:{port}" if is_wildcard(bound) else listening
