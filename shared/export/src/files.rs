//! Exports that consist of many files. They go into a folder, or through the API as one ZIP file.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::abortable::{AbortGuard, AbortableWriter};

pub trait Files {
    /// Ends the file before it. `path` is relative, and no two are the same.
    fn create(&mut self, path: &str) -> Result<&mut dyn Write>;
}

pub(crate) struct ZippedFiles<W: Write> {
    /// It is declared before `zip`, so that it is dropped first.
    _abort_guard: AbortGuard,
    zip: ZipWriter<StreamWriter<AbortableWriter<W>>>,
    pub options: SimpleFileOptions,
}

impl<W: Write> ZippedFiles<W> {
    pub(crate) fn new(out: W) -> Self {
        let (out, abort_guard) = AbortableWriter::new(out);
        // A stream cannot go back to make room for a size over 4 GiB.
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        Self { _abort_guard: abort_guard, zip: ZipWriter::new_stream(out), options }
    }

    /// The file that was created last.
    pub(crate) fn current(&mut self) -> &mut dyn Write {
        &mut self.zip
    }

    /// Without this call, the ZIP file has no end, and cannot pass for whole.
    pub(crate) fn finish(self) -> Result<()> {
        self.zip.finish()?;
        Ok(())
    }
}

impl<W: Write> Files for ZippedFiles<W> {
    fn create(&mut self, path: &str) -> Result<&mut dyn Write> {
        self.zip.start_file(path, self.options)?;
        Ok(self.current())
    }
}

/// Unpacks what a server has sent.
pub fn unzip(zipped: File, files: &mut dyn Files) -> Result<()> {
    let mut zip = ZipArchive::new(BufReader::new(zipped))?;
    for number in 0..zip.len() {
        let mut file = zip.by_index(number)?;
        let path = file.name()?.to_string();
        let stays_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(stays_inside, "the server has sent a file named {path:?}, which would lie outside the folder");
        io::copy(&mut file, files.create(&path)?)?;
    }
    Ok(())
}
