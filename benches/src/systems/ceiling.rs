//! The transport's ceiling: a gRPC server that decodes each batch and acknowledges it, and does nothing else.

use std::convert::Infallible;
use std::process::{Command, Stdio};

use anyhow::Result;
use async_trait::async_trait;
use futures_util::{Stream, TryStreamExt};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use interlog_proto::v1::{self, append_stream_response::Outcome};
use tokio::net::TcpListener;
use tonic::{Request, Response, Streaming};
use tonic_prost::ProstCodec;

use super::interlog::{append_stream, launch};
use super::{Process, System, Writer};

/// This program again, as a process of its own.
pub struct Ceiling {
    url: String,
    _process: Process,
}

impl Ceiling {
    /// The only argument of that process.
    pub const ARGUMENT: &str = "acknowledge";

    pub fn start() -> Result<Self> {
        let mut serve = Command::new(std::env::current_exe()?);
        let (_process, url) = launch(serve.arg(Self::ARGUMENT).stdout(Stdio::piped()))?;
        Ok(Self { url, _process })
    }

    /// One thread is enough, since the generator has only one, and more to do.
    pub async fn serve() -> Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("tonic listening on http://{}", listener.local_addr()?);
        let mut http = http2::Builder::new(TokioExecutor::new());
        http.max_frame_size(64 << 10);
        loop {
            let (socket, _) = listener.accept().await?;
            socket.set_nodelay(true)?;
            let service = service_fn(async |request| {
                let mut grpc = tonic::server::Grpc::new(ProstCodec::default());
                Ok::<_, Infallible>(grpc.streaming(tower::service_fn(acknowledge), request).await)
            });
            tokio::spawn(http.serve_connection(TokioIo::new(socket), service));
        }
    }
}

async fn acknowledge(
    request: Request<Streaming<v1::AppendStreamRequest>>,
) -> tonic::Result<Response<impl Stream<Item = tonic::Result<v1::AppendStreamResponse>>>> {
    Ok(Response::new(request.into_inner().map_ok(|message| {
        let events = message.batch.map_or(0, |batch| batch.events.len() as u64);
        let results = (1..=events).map(|seq| v1::AppendResult { seq, turn: 1, ..Default::default() });
        let reply = v1::AppendResponse { results: results.collect(), last_seq: events, ..Default::default() };
        v1::AppendStreamResponse { outcome: Some(Outcome::Reply(reply)) }
    })))
}

#[async_trait(?Send)]
impl System for Ceiling {
    async fn writer(&self) -> Result<Box<dyn Writer>> {
        append_stream(&self.url).await
    }
}
