//! `Tail` over gRPC. The generated service would have each stored event decoded, only to encode it again.

use axum::extract::Request;
use axum::response::IntoResponse;
use bytes::Bytes;
use interlog_engine::FeedFrame;
use interlog_proto::{Convert, v1};
use prost::Message;
use tonic::Status;
use tonic::codec::{Codec, EncodeBuf, Encoder};
use tonic::server::Grpc;
use tonic_prost::ProstDecoder;
use tower::service_fn;

use crate::grpc::{read, replies};

pub(crate) const PATH: &str = "/interlog.v1.LedgerService/Tail";

pub(crate) async fn serve(request: Request) -> impl IntoResponse {
    let tail = service_fn(|request: tonic::Request<v1::TailRequest>| async {
        let (pass, request) = read(request)?;
        let frames = pass.ledger.tail_encoded(&pass.caller, request).await;
        replies(pass, frames, |frame| frame)
    });
    Grpc::new(FeedCodec).server_streaming(tail, request).await
}

/// On the wire, this is a `TailResponse` with an event.
#[derive(Message)]
struct EventFrame {
    #[prost(string, tag = "1")]
    cursor: String,
    #[prost(bytes = "bytes", tag = "2")]
    event: Bytes,
}

struct FeedCodec;

impl Codec for FeedCodec {
    type Encode = FeedFrame;
    type Decode = v1::TailRequest;
    type Encoder = Self;
    type Decoder = ProstDecoder<v1::TailRequest>;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::default()
    }
}

impl Encoder for FeedCodec {
    type Item = FeedFrame;
    type Error = Status;

    fn encode(&mut self, frame: FeedFrame, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        let encoded = match frame {
            FeedFrame::Encoded { cursor, event } => EventFrame { cursor, event }.encode(out),
            FeedFrame::Decoded(frame) => v1::TailResponse::encode(&frame.into_proto(), out),
        };
        encoded.map_err(|error| Status::internal(error.to_string()))
    }
}
