//! Interlog over gRPC, gRPC-Web and HTTP, on one port.
