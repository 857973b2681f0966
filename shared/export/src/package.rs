//! A ZIP file written as a stream, which ends with a Frictionless data package that lists its files.

use std::io::{self, Write};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use seine_content::body::digest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::DateTime;

use crate::files::{Files, ZippedFiles};

const DESCRIPTOR: &str = "datapackage.json";

pub(crate) struct Package<W: Write> {
    zip: ZippedFiles<W>,
    resources: Vec<Value>,
}

/// A file of the package. It is listed once it is closed.
pub(crate) struct Resource<'a, W: Write> {
    package: &'a mut Package<W>,
    path: &'a str,
    hash: Sha256,
    pub bytes: u64,
}

impl<W: Write> Package<W> {
    pub(crate) fn new(out: W, created: Timestamp) -> Self {
        let mut zip = ZippedFiles::new(out);
        zip.options = zip.options.last_modified_time(zip_time(created).unwrap_or_default());
        Self { zip, resources: Vec::new() }
    }

    pub(crate) fn open<'a>(&'a mut self, path: &'a str) -> Result<Resource<'a, W>> {
        self.zip.create(path)?;
        Ok(Resource { package: self, path, hash: Sha256::new(), bytes: 0 })
    }

    pub(crate) fn finish(mut self, mut descriptor: Value) -> Result<()> {
        descriptor["resources"] = self.resources.into();
        let descriptor = serde_json::to_vec_pretty(&descriptor)?;
        let descriptor_digest = serde_json::to_vec_pretty(&json!({ "path": DESCRIPTOR, "hash": digest(&descriptor) }))?;
        for (path, bytes) in [(DESCRIPTOR, descriptor), ("datapackage-digest.json", descriptor_digest)] {
            self.zip.create(path)?.write_all(&bytes)?;
        }
        self.zip.finish()
    }
}

impl<W: Write> Resource<'_, W> {
    pub(crate) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        self.package.zip.current().write_all(bytes)
    }

    pub(crate) fn close(self) {
        let name = self.path.rsplit('/').next();
        let hash = format!("sha256:{}", hex::encode(self.hash.finalize()));
        self.package.resources.push(json!({ "name": name, "path": self.path, "hash": hash, "bytes": self.bytes }));
    }
}

fn zip_time(time: Timestamp) -> Option<DateTime> {
    let time = TimeZone::UTC.to_datetime(time);
    DateTime::from_date_and_time(
        time.year().unsigned_abs(),
        time.month().unsigned_abs(),
        time.day().unsigned_abs(),
        time.hour().unsigned_abs(),
        time.minute().unsigned_abs(),
        time.second().unsigned_abs(),
    )
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_package_is_a_zip_file() {
        for finishes in [false, true] {
            let mut bytes = Vec::new();
            {
                let mut package = Package::new(&mut bytes, Timestamp::now());
                package.open("a").unwrap().write(b"text").unwrap();
                if finishes {
                    package.finish(json!({})).unwrap();
                }
            }
            assert_eq!(zip::ZipArchive::new(io::Cursor::new(bytes)).is_ok(), finishes);
        }
    }
}
