"""An OTLP receiver on loopback, built on OpenTelemetry's Python messages and none of our code."""

import gzip
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf.any_pb2 import Any
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

GRPC_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    500: grpc.StatusCode.INTERNAL,
    503: grpc.StatusCode.UNAVAILABLE,
}


@dataclass
class Reply:
    status: int = 200
    message: str = ""
    retry_after: int = 0
    rejected: int = 0

    def response(self):
        partial = {"rejected_spans": self.rejected, "error_message": self.message}
        return otlp.ExportTraceServiceResponse(partial_success=partial if self.rejected else None)


def attributes(holder):
    def plain(value):
        kind = value.WhichOneof("value")
        return (
            [plain(item) for item in value.array_value.values]
            if kind == "array_value"
            else getattr(value, kind)
        )

    found = {pair.key: plain(pair.value) for pair in holder.attributes}
    assert len(found) == len(holder.attributes), "a key is repeated"
    return found


class Receiver:
    def __init__(self, protocol):
        self.protocol = protocol
        # Bound for the whole test, so that nobody else gets the port while the receiver is down.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.spans, self.requests = [], []
        self.judge = lambda spans: Reply()
        self.stop = lambda: None

    def start(self, certificates=None):
        """With a folder of certificates it speaks TLS, and demands a client's certificate."""
        self.endpoint = f"{'https' if certificates else 'http'}://127.0.0.1:{self.port}"
        (self._start_grpc if self.protocol == "grpc" else self._start_http)(certificates)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def _take(self, request, headers):
        (resource_spans,) = request.resource_spans
        spans = [span for scope in resource_spans.scope_spans for span in scope.spans]
        self.headers, self.resource = headers, attributes(resource_spans.resource)
        self.requests.append(time.monotonic())
        reply = self.judge(spans)
        if reply.status == 200:
            self.spans.extend(spans)
        return reply

    def _start_grpc(self, certificates):
        receiver = self

        class Service(otlp_grpc.TraceServiceServicer):
            def Export(self, request, context):
                reply = receiver._take(request, dict(context.invocation_metadata()))
                if reply.status == 200:
                    return reply.response()
                code = GRPC_CODES[reply.status]
                if reply.retry_after:
                    detail = Any()
                    detail.Pack(RetryInfo(retry_delay={"seconds": reply.retry_after}))
                    status = Status(code=code.value[0], details=[detail])
                    context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
                context.abort(code, reply.message)

        server = grpc.server(ThreadPoolExecutor(4))
        otlp_grpc.add_TraceServiceServicer_to_server(Service(), server)
        if certificates:
            key, chain, ca = ((certificates / name).read_bytes() for name in ("key", "cert", "ca"))
            credentials = grpc.ssl_server_credentials([(key, chain)], ca, require_client_auth=True)
            server.add_secure_port(f"127.0.0.1:{self.port}", credentials)
        else:
            server.add_insecure_port(f"127.0.0.1:{self.port}")
        server.start()
        self.stop = lambda: server.stop(0).wait()

    def _start_http(self, certificates):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert (self.path, self.headers["content-type"]) == ("/v1/traces", "application/x-protobuf")
                body = self.rfile.read(int(self.headers["content-length"]))
                if self.headers["content-encoding"] == "gzip":
                    body = gzip.decompress(body)
                reply = receiver._take(otlp.ExportTraceServiceRequest.FromString(body), self.headers)
                message = reply.response() if reply.status == 200 else Status(message=reply.message)
                self.send_response(reply.status)
                self.send_header("content-type", "application/x-protobuf")
                self.send_header("content-length", str(message.ByteSize()))
                if reply.retry_after:
                    self.send_header("retry-after", str(reply.retry_after))
                self.end_headers()
                self.wfile.write(message.SerializeToString())

        class Server(ThreadingHTTPServer):
            allow_reuse_port = True

        server = Server(("127.0.0.1", self.port), Handler)
        if certificates:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca")
            tls.load_cert_chain(certificates / "cert", certificates / "key")
            tls.verify_mode = ssl.CERT_REQUIRED
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.stop = lambda: (server.shutdown(), server.server_close())
