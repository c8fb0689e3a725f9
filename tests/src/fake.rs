//! An HTTP server on loopback that stands in for someone else's.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

pub struct Reply {
    status: u16,
    headers: String,
    body: String,
}

/// It takes no more requests once it is dropped.
pub struct Fake {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn read(socket: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(socket);
        let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let path = lines.next()?.split(' ').nth(1)?.to_owned();
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let mut request = Self { path, headers: lines.filter_map(header).collect(), body: String::new() };
        reader
            .take(request.header("content-length").parse().unwrap_or(0))
            .read_to_string(&mut request.body)
            .ok()?;
        Some(request)
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: String::new(), body: String::new() }
    }

    pub fn json(body: Value) -> Self {
        Self { body: body.to_string(), ..Self::status(200) }.with("content-type", "application/json")
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }
}

impl Fake {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let fake =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (Arc::downgrade(&fake.requests), Arc::new(answer));
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| requests.strong_count() > 0) {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || serve(&socket, &requests, &*answer));
            }
        });
        fake
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// All that have come, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(
    mut socket: &TcpStream,
    requests: &Weak<Mutex<Vec<Request>>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> Option<()> {
    let request = Request::read(socket)?;
    requests.upgrade()?.lock().unwrap().push(request.clone());
    let Reply { status, headers, body } = answer(&request);
    let length = body.len();
    write!(
        socket,
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
    .ok()
}
