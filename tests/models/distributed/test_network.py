import socket

import pytest

from tfx_linear.models.distributed.network import confine_port


@pytest.mark.parametrize(
    ("host", "interface"),
    [("localhost", b"lo"), ("127.0.0.2", b"lo"), pytest.param("192.0.2.200", b"", id="behind NAT")],
)
def test_a_port_is_tied_to_the_interface_of_its_address(host, interface):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_server(("127.0.0.1", 0)) as unrelated:
        confine_port(f"{host}:{server.getsockname()[1]}", ["127.0.0.1:1"])
        tied = [one.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) for one in (server, unrelated)]
    assert [name.rstrip(b"\0") for name in tied] == [interface, b""]
