//! Where `export` and `report` write: standard output, or the file of `-o`, compressed as its name asks.

mod destination;
mod file_name;
mod lines;
mod new_folder;
mod shards;

use std::io::{self, Write};
use std::path::Path;

use flate2::write::{GzEncoder, MultiGzDecoder};

use self::destination::Destination;
pub use self::file_name::{Compression, FileName};
pub use self::lines::EachLine;
pub use self::new_folder::NewFolder;
pub use self::shards::Shards;

pub struct Output {
    encoder: Encoder,
    pub is_terminal: bool,
}

enum Encoder {
    Plain(Destination),
    Gzip(GzEncoder<Destination>),
    Zstd(zstd::Encoder<'static, Destination>),
    Gunzip(MultiGzDecoder<Destination>),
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

    /// WARC records come gzipped, each by itself. They stay so, unless the file's name ends with `.warc`.
    pub fn for_gzipped_records(path: Option<&Path>) -> io::Result<Self> {
        let destination = Destination::open(path)?;
        let is_terminal = destination.is_terminal();
        let is_plain = path.and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("warc"));
        let encoder =
            if is_plain { Encoder::Gunzip(MultiGzDecoder::new(destination)) } else { Encoder::Plain(destination) };
        Ok(Self { encoder, is_terminal })
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.encoder {
            Encoder::Plain(destination) => destination,
            Encoder::Gzip(encoder) => encoder,
            Encoder::Zstd(encoder) => encoder,
            Encoder::Gunzip(decoder) => decoder,
        }
    }

    /// Without this call, no file is left.
    pub fn keep(self) -> io::Result<()> {
        let destination = match self.encoder {
            Encoder::Plain(destination) => destination,
            Encoder::Gzip(encoder) => encoder.finish()?,
            Encoder::Zstd(encoder) => encoder.finish()?,
            Encoder::Gunzip(decoder) => decoder.finish()?,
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
