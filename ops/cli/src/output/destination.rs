//! Standard output, a device, or a file that appears only once it is whole.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub enum Destination {
    Standard(io::Stdout),
    /// Such as a named pipe.
    Device(File),
    /// It gets the file's name only once it is whole.
    Partial(NamedTempFile, PathBuf),
}

impl Destination {
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let Some(path) = path else { return Ok(Self::Standard(io::stdout())) };
        let permissions = match fs::metadata(path) {
            Ok(file) if file.is_file() => file.permissions(),
            Ok(_) => return File::create(path).map(Self::Device),
            Err(_) => Permissions::from_mode(0o666),
        };
        // A symbolic link stays one.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut partial = tempfile::Builder::new();
        partial.prefix("seine-export-").suffix(".partial").permissions(permissions);
        Ok(Self::Partial(partial.tempfile_in(path.parent().unwrap_or(&path))?, path))
    }

    pub fn is_terminal(&self) -> bool {
        match self {
            Self::Standard(out) => out.is_terminal(),
            Self::Device(file) => file.is_terminal(),
            Self::Partial(..) => false,
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Standard(out) => out,
            Self::Device(file) => file,
            Self::Partial(partial, _) => partial.as_file_mut(),
        }
    }

    pub fn keep(self) -> io::Result<()> {
        if let Self::Partial(partial, path) = self {
            partial.as_file().sync_all()?;
            partial.persist(path)?;
        }
        Ok(())
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
