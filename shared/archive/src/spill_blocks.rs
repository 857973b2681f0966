//! Spill blocks: the tails of a job's queues. They wait here, many to a file, until the job ends.

use std::io::{Read, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use seine_model::job::JobId;

use crate::{Archive, boxed, paths};

impl Archive {
    /// Gives the file's name, and each block's offset and length in it.
    #[boxed]
    pub async fn store_spill_blocks(&self, job: &JobId, blocks: &[Vec<u8>]) -> Result<(String, Vec<(u64, u64)>)> {
        let name = format!("{:016x}", fastrand::u64(..));
        let mut file = Vec::new();
        let mut spans = Vec::new();
        for block in blocks {
            let offset = file.len() as u64;
            let mut member = GzEncoder::new(&mut file, Compression::new(2));
            member.write_all(block)?;
            member.finish()?;
            spans.push((offset, file.len() as u64 - offset));
        }
        self.store.put(&paths::spill_blocks(job, &name), file.into()).await?;
        Ok((name, spans))
    }

    /// A block that is missing or damaged comes back empty, and the caller must report its URLs as lost.
    #[boxed]
    pub async fn read_spill_block(&self, job: &JobId, name: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let member = self.store.get_range(&paths::spill_blocks(job, name), offset, length).await?.unwrap_or_default();
        let mut block = Vec::new();
        if GzDecoder::new(&member[..]).read_to_end(&mut block).is_err() {
            block.clear();
        }
        Ok(block)
    }

    pub async fn clear_spill_blocks(&self, job: &JobId) -> Result<()> {
        self.store.clear(&paths::in_job(job, paths::SPILL_BLOCKS)).await
    }
}
