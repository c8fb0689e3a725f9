//! A plain HTTP client that knows nothing of Interlog.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::{Agent, Body, BodyReader};

use crate::PATIENCE;

#[derive(Clone)]
pub struct Http {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
}

impl Http {
    pub fn new(url: &str) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_global(Some(PATIENCE));
        Self { agent: config.build().into(), url: url.to_owned(), headers: Vec::new() }
    }

    /// Sends this header with every request.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn with_token(self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Response<Body> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        match body {
            [] => self.agent.run(request.body(()).unwrap()).unwrap(),
            body => self.agent.run(request.body(body).unwrap()).unwrap(),
        }
    }

    /// The status and the body as it came.
    pub fn text(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let response = self.send(method, path, body.as_bytes());
        (response.status().as_u16(), std::io::read_to_string(response.into_body().into_reader()).unwrap())
    }

    /// The status and the body as JSON.
    pub fn json(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let (status, text) = self.text(method, path, body);
        (status, serde_json::from_str(&text).unwrap_or_else(|_| panic!("{method} {path}: {status} {text}")))
    }

    /// A call of `SERVICE/METHOD` over gRPC-Web: its first message, or else its status and its message.
    pub fn grpc_web(self, method: &str, message: &[u8]) -> Result<Vec<u8>, (String, String)> {
        let body = [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat();
        let response = self.with("content-type", "application/grpc-web+proto").send(
            "POST",
            &format!("/{method}"),
            &body,
        );
        let header = |name| Some(response.headers().get(name)?.to_str().unwrap().to_owned());
        if let Some(status) = header("grpc-status") {
            return Err((status, header("grpc-message").unwrap_or_default()));
        }
        let (mut reply, mut head) = (response.into_body().into_reader(), [0; 5]);
        reply.read_exact(&mut head).unwrap();
        let [flags, length @ ..] = head;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        reply.read_exact(&mut frame).unwrap();
        if flags == 0 {
            return Ok(frame);
        }
        let trailers = String::from_utf8(frame).unwrap();
        let trailer =
            |name| trailers.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()));
        Err((trailer("grpc-status:").unwrap(), trailer("grpc-message:").unwrap_or_default()))
    }

    /// The gRPC status of a call of `LedgerService` over gRPC-Web.
    pub fn grpc_web_status(self, method: &str, message: &[u8]) -> String {
        let reply = self.grpc_web(&format!("interlog.v1.LedgerService/{method}"), message);
        reply.map_or_else(|(status, _)| status, |_| "0".into())
    }

    /// A GET that must succeed.
    pub fn get(&self, path: &str) -> Value {
        let (status, reply) = self.json("GET", path, "");
        assert_eq!(status, 200, "GET {path}: {reply}");
        reply
    }

    /// A POST that must succeed.
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (status, reply) = self.json("POST", path, &body.to_string());
        assert_eq!(status, 200, "POST {path}: {reply}");
        reply
    }

    /// The status and the reply of an append of these events.
    pub fn try_append(&self, session: &str, events: Value) -> (u16, Value) {
        self.json("POST", &format!("/v1/sessions/{session}/events"), &format!(r#"{{"events":{events}}}"#))
    }

    /// An append that must succeed.
    pub fn append(&self, session: &str, events: Value) -> Value {
        let (status, reply) = self.try_append(session, events);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// The value of a metric, given with its labels.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let text = self.text("GET", "/metrics", "").1;
        text.lines().find_map(|line| {
            line.strip_prefix("interlog_")?.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()
        })
    }

    pub fn stream(&self, path: &str) -> Sse {
        let response = self.send("GET", path, &[]);
        assert_eq!(
            response.headers()["content-type"],
            "text/event-stream",
            "GET {path}: {}",
            response.status()
        );
        Sse(BufReader::new(response.into_body().into_reader()))
    }
}

/// Server-sent events, each as its id and its data.
pub struct Sse(BufReader<BodyReader<'static>>);

impl Iterator for Sse {
    type Item = (Option<String>, Value);

    fn next(&mut self) -> Option<Self::Item> {
        let (mut id, mut data) = (None, None);
        for line in (&mut self.0).lines().map_while(Result::ok) {
            match line.split_once(": ") {
                Some(("id", value)) => id = Some(value.to_owned()),
                Some(("data", value)) => data = Some(serde_json::from_str(value).unwrap()),
                _ if line.is_empty() => return Some((id, data?)),
                _ => panic!("not a line of an event: {line}"),
            }
        }
        None
    }
}
