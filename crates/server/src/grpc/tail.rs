//! `Tail` over gRPC. The generated service would have each stored event decoded, only to encode it again.

use axum::extract::Request;
use axum::response::IntoResponse;
use bytes::Bytes;
use interlog_engine::WireFrame;
use interlog_proto::{Convert, StrictCodec, v1};
use prost::Message;
use tonic::Status;
use tonic::codec::{Codec, EncodeBuf, Encoder};
use tonic::server::Grpc;
use tower::service_fn;

use super::calls::{read, replies};

pub(crate) const PATH: &str = "/interlog.v1.LedgerService/Tail";

pub(crate) async fn serve(request: Request) -> impl IntoResponse {
    let tail = service_fn(|request: tonic::Request<v1::TailRequest>| async {
        let (auth, request) = read(request)?;
        let frames = auth.engine.tail_for_wire(&auth.caller, request).await;
        replies(auth, frames, |frame| frame)
    });
    // `intake` bounds messages.
    Grpc::new(FeedCodec).max_decoding_message_size(usize::MAX).server_streaming(tail, request).await
}

/// On the wire, this is a `TailResponse` with an event.
#[derive(Message)]
struct EventFrame {
    #[prost(string, tag = "1")]
    cursor: String,
    #[prost(bytes = "bytes", tag = "2")]
    event: Bytes,
}

type Generated = StrictCodec<v1::TailResponse, v1::TailRequest>;

struct FeedCodec;

impl Codec for FeedCodec {
    type Encode = WireFrame;
    type Decode = v1::TailRequest;
    type Encoder = Self;
    type Decoder = <Generated as Codec>::Decoder;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self::Decoder {
        Generated::default().decoder()
    }
}

impl Encoder for FeedCodec {
    type Item = WireFrame;
    type Error = Status;

    fn encode(&mut self, frame: WireFrame, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        let encoded = match frame {
            WireFrame::Protobuf { cursor, event } => EventFrame { cursor, event }.encode(out),
            WireFrame::Decoded(frame) => v1::TailResponse::encode(&frame.into_proto(), out),
        };
        encoded.map_err(|error| Status::internal(error.to_string()))
    }
}
