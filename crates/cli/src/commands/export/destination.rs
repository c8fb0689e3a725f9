//! Where an export goes.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::output::ClosedPipe;

type Out = Box<dyn Write + Send>;

/// Stdout, a pipe or device, or a draft that takes a file's place once it is whole.
pub struct Destination {
    stream: Stream,
    /// Readable by its owner alone, and removed if it is dropped.
    draft: Option<(NamedTempFile, PathBuf)>,
    is_terminal: bool,
}

enum Stream {
    Plain(BufWriter<Out>),
    Packed(Box<BufWriter<GzEncoder<Out>>>),
}

impl Destination {
    pub fn open(file: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = file else {
            let stream = Stream::Plain(BufWriter::new(Box::new(io::stdout())));
            return Ok(Self { stream, draft: None, is_terminal: io::stdout().is_terminal() });
        };
        Self::at(file).with_context(|| format!("cannot write to {}", file.display()))
    }

    fn at(path: &Path) -> io::Result<Self> {
        let (file, draft) = if path.metadata().is_ok_and(|there| !there.is_file()) {
            (File::options().write(true).open(path)?, None)
        } else {
            // A link stays a link.
            let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let folder = target.parent().unwrap_or(&target);
            let draft = tempfile::Builder::new().prefix(".interlog-export-").tempfile_in(folder)?;
            (draft.as_file().try_clone()?, Some((draft, target)))
        };
        let is_terminal = file.is_terminal();
        let out: Out = Box::new(file);
        let stream = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            Stream::Packed(Box::new(BufWriter::new(GzEncoder::new(out, Compression::default()))))
        } else {
            Stream::Plain(BufWriter::new(out))
        };
        Ok(Self { stream, draft, is_terminal })
    }

    pub const fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.stream {
            Stream::Plain(writer) => writer,
            Stream::Packed(writer) => &mut **writer,
        }
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.writer().flush()?;
        if let Stream::Packed(writer) = &mut self.stream {
            writer.get_mut().try_finish()?;
        }
        if let Some((draft, target)) = self.draft {
            draft.as_file().sync_all()?;
            draft.persist(target).map_err(|failed| failed.error)?;
        }
        Ok(())
    }
}

/// A reader of stdout that has left is no failure, as in `interlog export | head`.
pub fn as_closed_pipe(error: anyhow::Error) -> anyhow::Error {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) { ClosedPipe.into() } else { error }
}
