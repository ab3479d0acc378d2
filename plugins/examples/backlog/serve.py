"""The plugin's half of go-plugin's handshake, and a gRPC server behind mutual TLS.

It uses grpclib, which runs on Python's own TLS library. That takes the sidecar's P-521 key.
"""

import asyncio
import base64
import datetime
import os
import ssl
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import policy_pb2 as pb
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpclib.const import Cardinality, Handler
from grpclib.server import Server, Stream

PROTOCOL_VERSION = 1


class Service:
    """Routes of one request and one reply."""

    def __init__(self) -> None:
        self.routes: dict[str, Handler] = {}

    def add(self, route: str, request: type, reply: type, answer: Callable[[Any], Any]) -> None:
        async def handle(stream: Stream[Any, Any]) -> None:
            await stream.send_message(answer(await stream.recv_message()))

        self.routes[route] = Handler(handle, Cardinality.UNARY_UNARY, request, reply)

    def __mapping__(self) -> dict[str, Handler]:
        return self.routes


def mutual_tls(folder: Path) -> tuple[ssl.SSLContext, bytes]:
    """Returns a context that admits only the sidecar, and our own certificate for it to trust."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    pair = folder / "pair.pem"
    pair.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair)
    pair.unlink()
    context.load_verify_locations(cadata=os.environ["PLUGIN_CLIENT_CERT"])
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    return context, certificate.public_bytes(serialization.Encoding.DER)


async def listen(service: Service) -> None:
    stop = asyncio.Event()

    def shut_down(_: pb.Empty) -> pb.Empty:
        stop.set()
        return pb.Empty()

    service.add("/plugin.GRPCController/Shutdown", pb.Empty, pb.Empty, shut_down)
    folder = Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"])
    context, certificate = mutual_tls(folder)
    await Server([service]).start(path=str(folder / "socket"), ssl=context)
    # This must be the first line on standard output.
    encoded = base64.b64encode(certificate).decode().rstrip("=")
    print(f"1|{PROTOCOL_VERSION}|unix|{folder / 'socket'}|grpc|{encoded}", flush=True)
    await stop.wait()
    os._exit(0)


def serve(description: pb.Description, propose: Callable[[pb.Snapshot], list[pb.Proposal]]) -> None:
    if os.environ.get("WEIR_PLUGIN") != "policy":
        sys.exit("This is a policy for Weir. Put it in plugin_dir, or try it with: weir policy test")
    service = Service()
    service.add("/weir.policy.v1.Policy/Describe", pb.Empty, pb.Description, lambda _: description)
    service.add(
        "/weir.policy.v1.Policy/Propose", pb.Snapshot, pb.Proposals, lambda s: pb.Proposals(proposals=propose(s))
    )
    # These are optional, but grpclib's way of saying so lacks a header that the sidecar's gRPC needs.
    service.add("/weir.policy.v1.Policy/CheckOptions", pb.Options, pb.OptionFaults, lambda _: pb.OptionFaults())
    service.add("/weir.policy.v1.Policy/ExportState", pb.Empty, pb.State, lambda _: pb.State())
    service.add("/weir.policy.v1.Policy/ImportState", pb.State, pb.Empty, lambda _: pb.Empty())
    asyncio.run(listen(service))
