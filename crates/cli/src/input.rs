//! Reads JSON objects from a file as people have it: one a line, indented, or in one array; with or
//! without a byte order mark, CRLF and gzip. It holds one object in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Far above any event, so that the ledger's own limit speaks first.
const RECORD_BYTES: usize = 64 << 20;
const GZIP_START: u8 = 0x1f;
const BYTE_ORDER_MARK: [u8; 3] = [0xef, 0xbb, 0xbf];

/// One JSON object.
#[derive(Debug)]
pub struct Record {
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Its text, which is valid JSON.
    pub text: String,
}

/// The objects of a file. An error names the file, the line and the cause, and is the last item.
pub struct Records {
    name: String,
    live: bool,
    source: Source,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Lines,
    ArrayStart,
    Array,
    Done,
}

impl Records {
    /// Opens a file, or stdin for none or `-`. Reading blocks, so do it off the runtime's workers.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self { live: true, ..Self::new("stdin", io::stdin()) });
        };
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let live = !file.metadata().is_ok_and(|metadata| metadata.is_file());
        Ok(Self { live, ..Self::new(path.display().to_string(), file) })
    }

    /// Reads from anything, under this name.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        let source = Source { bytes: Box::new(BufReader::new(reader)), line: 1, allowance: 0, last: [0; 2] };
        Self { name: name.into(), live: false, source, place: Place::Start }
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the next object may be long in coming, as from a pipe.
    pub const fn is_live(&self) -> bool {
        self.live
    }

    /// Moves to the start of the next object, if there is one.
    fn advance(&mut self) -> anyhow::Result<bool> {
        if self.place == Place::Start {
            self.source.unpack()?;
            self.place = if self.source.eat(b'[')? { Place::ArrayStart } else { Place::Lines };
        }
        if self.place != Place::Lines && self.source.eat(b']')? {
            return match self.source.peek()? {
                None => Ok(false),
                Some(_) => bail!("more follows the array; give one array, or one object a line"),
            };
        }
        if self.place == Place::Array && !self.source.eat(b',')? && self.source.peek()?.is_some() {
            bail!("expected `,` or `]` after an item of the array");
        }
        match self.source.peek()? {
            Some(b'{') => Ok(true),
            None if self.place == Place::Lines => Ok(false),
            None => bail!("the array has no closing `]`; is the file complete?"),
            Some(b']') if self.place == Place::Array => bail!("not valid JSON: trailing comma"),
            Some(0 | 0xfe | 0xff) => bail!("this looks like UTF-16; save the file as UTF-8"),
            Some(byte) => bail!("expected a JSON object, found `{}`", byte.escape_ascii()),
        }
    }

    fn record(&mut self) -> anyhow::Result<Option<Record>> {
        if !self.advance().with_context(|| format!("{}:{}", self.name, self.source.line))? {
            return Ok(None);
        }
        if self.place == Place::ArrayStart {
            self.place = Place::Array;
        }
        let line = self.source.line;
        self.source.allowance = RECORD_BYTES;
        match Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut self.source)) {
            Ok(raw) => Ok(Some(Record { line, text: Box::<str>::from(raw).into() })),
            Err(error) => Err(anyhow!("{}:{line}: {}", self.name, explain(&error, line, self.source.last))),
        }
    }
}

impl Iterator for Records {
    type Item = anyhow::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.place == Place::Done {
            return None;
        }
        let item = self.record().transpose();
        if !matches!(item, Some(Ok(_))) {
            self.place = Place::Done;
        }
        item
    }
}

/// Serde counts lines from the start of the object, and takes a trailing comma for a missing key or item.
fn explain(error: &serde_json::Error, first_line: u64, last: [u8; 2]) -> String {
    let whole = error.to_string();
    let fault = whole.rsplit_once(" at line ").map_or(whole.as_str(), |(fault, _)| fault);
    let fault =
        if error.is_syntax() && matches!(last, [b',', b'}' | b']']) { "trailing comma" } else { fault };
    match error.line() as u64 {
        _ if error.is_io() => fault.to_owned(),
        _ if error.is_eof() => "the object that starts here never ends; is the file complete?".into(),
        _ if fault.contains("unicode code point") => "the text is not UTF-8; save the file as UTF-8".into(),
        ..=1 => format!("not valid JSON: {fault}, {} bytes into the object", error.column()),
        line => format!("not valid JSON: {fault} on line {}", first_line + line - 1),
    }
}

/// Bytes, and the line that they have come to.
struct Source {
    bytes: Box<dyn BufRead + Send>,
    line: u64,
    allowance: usize,
    /// The last two bytes that were read, spacing aside.
    last: [u8; 2],
}

impl Source {
    fn unpack(&mut self) -> io::Result<()> {
        if self.bytes.fill_buf()?.first() == Some(&GZIP_START) {
            let packed = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
            self.bytes = Box::new(BufReader::new(MultiGzDecoder::new(packed)));
        }
        Ok(())
    }

    /// The next byte that is not spacing. Joined files have byte order marks in the middle.
    fn peek(&mut self) -> anyhow::Result<Option<u8>> {
        loop {
            match self.bytes.fill_buf().context("cannot read on")?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => {
                    self.line += u64::from(byte == b'\n');
                    self.bytes.consume(1);
                }
                Some(0xef) => {
                    let mut start = [0; 3];
                    if self.bytes.read_exact(&mut start).is_err() || start != BYTE_ORDER_MARK {
                        bail!("expected a JSON object");
                    }
                }
                next => return Ok(next),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> anyhow::Result<bool> {
        let found = self.peek()? == Some(byte);
        self.bytes.consume(found.into());
        Ok(found)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer)?;
        self.line += buffer.iter().take(read).filter(|&&byte| byte == b'\n').count() as u64;
        for &byte in buffer.iter().take(read).filter(|byte| !byte.is_ascii_whitespace()) {
            self.last = [self.last[1], byte];
        }
        let too_large = || io::Error::other(format!("the object is larger than {} MiB", RECORD_BYTES >> 20));
        self.allowance = self.allowance.checked_sub(read).ok_or_else(too_large)?;
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<(u64, String)>, String> {
        let records = Records::new("f", Cursor::new(bytes.into()));
        let compact = |record: Record| (record.line, record.text.replace(char::is_whitespace, ""));
        records.map(|record| record.map(compact).map_err(|error| format!("{error:#}"))).collect()
    }

    fn gzip(text: &str) -> Vec<u8> {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        packed.finish().unwrap()
    }

    #[test]
    fn every_form_gives_the_same_objects() {
        let (a, b) = (r#"{"a":9007199254740993}"#, r#"{"b":"}]"}"#);
        let forms: [(Vec<u8>, [u64; 2]); 7] = [
            (format!("{a}\n{b}\n").into(), [1, 2]),
            (format!("\u{feff}{a}\r\n\r\n \r\n{b}").into(), [1, 4]),
            (format!("\u{feff}{a}\n\u{feff}{b}\n").into(), [1, 2]),
            (format!("[{a},{b}]").into(), [1, 1]),
            (format!("\u{feff}\n[\n  {a},\n  {b}\n]\n").into(), [3, 4]),
            (format!("{{\n \"a\": 9007199254740993\n}}\n{b}").into(), [1, 4]),
            ([gzip(&format!("\u{feff}{a}\n")), gzip(b)].concat(), [1, 2]),
        ];
        for (bytes, [first, second]) in forms {
            assert_eq!(read(bytes).unwrap(), [(first, a.into()), (second, b.into())]);
        }
        for empty in ["", "\n", "[]", "\u{feff}"] {
            assert_eq!(read(empty).unwrap(), []);
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        let cut = gzip("{}\n{}\n");
        let faults: [(&[u8], &str); 12] = [
            (b"{}\nhello\n", "f:2: expected a JSON object, found `h`"),
            (b"{}\n{\"a\":1\n{}\n", "f:2: not valid JSON: expected `,` or `}` on line 3"),
            (b"{}\n{\"a\":", "f:2: the object that starts here never ends"),
            (b"[{},\n{}", "f:2: the array has no closing `]`"),
            (b"[{}\n{}]", "f:2: expected `,` or `]`"),
            (b"[{},\n]", "f:2: not valid JSON: trailing comma"),
            (b"{\"a\":1,\n }", "f:1: not valid JSON: trailing comma on line 2"),
            (b"{\"a\":[1,]}", "f:1: not valid JSON: trailing comma"),
            (b"[{}]\n{}", "f:2: more follows the array"),
            (b"\xff\xfe{\0}\0", "f:1: this looks like UTF-16"),
            (b"{}\n{\"a\":\"caf\xe9\"}", "f:2: the text is not UTF-8"),
            (&cut[..cut.len() - 4], "f:3: cannot read on"),
        ];
        for (bytes, start) in faults {
            let error = read(bytes).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
