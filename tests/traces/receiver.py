"""Decodes OTLP with OpenTelemetry's own Python classes, and prints each span as a line of JSON.

receiver.py FILE                  decodes an export
receiver.py --port N [--grpc]     serves on loopback, after a first line with the port
"""

import argparse
import base64
import gzip
import json
import os
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages

Request = messages.ExportTraceServiceRequest


def from_json(data: bytes) -> Request:
    """OTLP writes ids in hex, where protobuf's JSON has base64. An unknown key is an error."""

    def rewrite_ids(fields: dict[str, Any]) -> dict[str, Any]:
        for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
        return fields

    return json_format.ParseDict(json.loads(data, object_hook=rewrite_ids), Request())


def plain(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [plain(item) for item in value.array_value.values]
    return getattr(value, kind)


def show(request: Request, **context: Any) -> None:
    lines = []
    for group in request.resource_spans:
        resource = {pair.key: plain(pair.value) for pair in group.resource.attributes}
        for span in (span for scope in group.scope_spans for span in scope.spans):
            fields = {
                "traceId": span.trace_id.hex(),
                "spanId": span.span_id.hex(),
                "parentSpanId": span.parent_span_id.hex(),
                "name": span.name,
                "kind": span.kind,
                "times": [span.start_time_unix_nano, span.end_time_unix_nano],
                "status": [span.status.code, span.status.message],
                "attributes": {pair.key: plain(pair.value) for pair in span.attributes},
                "resource": resource,
            }
            lines.append(json.dumps(fields | context) + "\n")
    sys.stdout.write("".join(lines))
    sys.stdout.flush()


class Collector:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.requests = 0
        self.lock = threading.Lock()

    def take(self, request: Request, via: str, authorization: str | None) -> bool:
        with self.lock:
            self.requests += 1
            if self.requests == self.options.crash_at:
                os._exit(1)
            if authorization != self.options.authorization:
                return False
            show(request, via=via)
            return True


def serve_http(collector: Collector, options: argparse.Namespace) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            data = self.rfile.read(int(self.headers["content-length"]))
            if self.headers["content-encoding"] == "gzip":
                data = gzip.decompress(data)
            kind = self.headers["content-type"]
            is_json = kind == "application/json"
            request = from_json(data) if is_json else Request.FromString(data)
            if self.path != "/v1/traces":
                return self.answer(200, "text/html", b"<p>A page for any path")
            if not collector.take(request, kind, self.headers["authorization"]):
                return self.answer(401, kind, b"")
            response = messages.ExportTraceServiceResponse()
            if options.reject:
                response.partial_success.rejected_spans = options.reject
            as_json = json_format.MessageToJson(response).encode()
            return self.answer(200, kind, as_json if is_json else response.SerializeToString())

        def answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls / "server.pem", options.tls / "server.key")
        context.load_verify_locations(options.tls / "authority.pem")
        context.verify_mode = ssl.CERT_REQUIRED
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


def serve_grpc(collector: Collector, options: argparse.Namespace) -> None:
    # Loading these takes longer than all the rest.
    import grpc
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service

    class Service(service.TraceServiceServicer):
        def Export(self, request: Request, context: grpc.ServicerContext) -> Any:
            authorization = dict(context.invocation_metadata()).get("authorization")
            if not collector.take(request, "grpc", authorization):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "no key")
            return messages.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(2))
    service.add_TraceServiceServicer_to_server(Service(), server)
    address = f"127.0.0.1:{options.port}"
    if options.tls:
        names = ["server.key", "server.pem", "authority.pem"]
        key, certificate, authority = ((options.tls / name).read_bytes() for name in names)
        keys = grpc.ssl_server_credentials([(key, certificate)], authority, True)
        port = server.add_secure_port(address, keys)
    else:
        port = server.add_insecure_port(address)
    # A sender that is already retrying must not get its spans printed before the port.
    with collector.lock:
        server.start()
        print(port, flush=True)
    server.wait_for_termination()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--grpc", action="store_true")
    parser.add_argument("--tls", type=Path, help="a folder of keys; clients must show theirs")
    parser.add_argument("--authorization", help="the value that this header must have")
    parser.add_argument("--crash-at", type=int, help="die in the middle of this request")
    parser.add_argument("--reject", type=int, help="report this many spans as dropped")
    options = parser.parse_args()
    if options.file:
        show(from_json(options.file.read_bytes()))
    else:
        (serve_grpc if options.grpc else serve_http)(Collector(options), options)


main()
