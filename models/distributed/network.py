"""Keeping a worker's port off the networks that its cluster does not use."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address

import psutil

_LOOPBACK = "lo"


def endpoint(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def confine_port(own: str, others: list[str]) -> None:
    """Ties this process's server at `own` to that address's interface, if that is the way to all the others.

    TensorFlow listens on every interface whatever its address, and runs what it is sent. It has no setting for this.
    """
    with suppress(OSError):  # Another's name may not resolve yet, and before Linux 5.7 only root may tie a socket.
        found = socket.getaddrinfo(*endpoint(own), type=socket.SOCK_STREAM)
        hosts = [*(str(place[0]) for *_, place in found), *map(_source_towards, others)]
        interface, *more = set(map(_interface_of, hosts))
        if more or not interface:
            return
        for server in psutil.Process().net_connections("tcp"):
            if server.status == psutil.CONN_LISTEN and server.laddr.port == endpoint(own)[1]:
                with socket.socket(fileno=os.dup(server.fd)) as copy:
                    copy.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())


def _source_towards(address: str) -> str:
    """The address that this host would call from. To connect a UDP socket sends nothing."""
    family, kind, *_, place = socket.getaddrinfo(*endpoint(address), type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as route:
        route.connect(place)
        return route.getsockname()[0]


def _interface_of(host: str) -> str | None:
    """None where packets for it come in by another: behind NAT, or for a routed address that is kept on loopback."""
    if ip_address(host).is_loopback:
        return _LOOPBACK
    names = (name for name, held in psutil.net_if_addrs().items() if host in (one.address for one in held))
    name = next(names, _LOOPBACK).partition(":")[0]  # Without an alias's label.
    return None if name == _LOOPBACK else name
