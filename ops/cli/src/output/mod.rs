//! Where `export` and `report` write: standard output, or the file of `-o`, compressed as its name asks.

mod destination;
mod file_name;
mod lines;
mod markdown_folder;
mod shards;

use std::io::{self, Write};
use std::path::Path;

use flate2::write::GzEncoder;

use self::destination::Destination;
use self::file_name::Compression;
pub use self::file_name::FileName;
pub use self::lines::EachLine;
pub use self::markdown_folder::MarkdownFolder;
pub use self::shards::Shards;

pub struct Output {
    encoder: Encoder,
    pub is_terminal: bool,
}

enum Encoder {
    Plain(Destination),
    Gzip(GzEncoder<Destination>),
    Zstd(zstd::Encoder<'static, Destination>),
}

impl Output {
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let destination = Destination::open(path)?;
        let is_terminal = destination.is_terminal();
        let encoder = match FileName::of(path).compression {
            None => Encoder::Plain(destination),
            Some(Compression::Gzip) => Encoder::Gzip(GzEncoder::new(destination, flate2::Compression::default())),
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(destination, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
        };
        Ok(Self { encoder, is_terminal })
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.encoder {
            Encoder::Plain(destination) => destination,
            Encoder::Gzip(encoder) => encoder,
            Encoder::Zstd(encoder) => encoder,
        }
    }

    /// Without this call, no file is left.
    pub fn keep(self) -> io::Result<()> {
        let destination = match self.encoder {
            Encoder::Plain(destination) => destination,
            Encoder::Gzip(encoder) => encoder.finish()?,
            Encoder::Zstd(encoder) => encoder.finish()?,
        };
        destination.keep()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
