//! Joins in bounded memory: what was pushed under one key comes back together.

use anyhow::Result;
use seine_archive::Sorter;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn each_group<T: Serialize + DeserializeOwned>(
    sorter: Sorter<T>,
    mut each: impl FnMut(String, Vec<T>) -> Result<()>,
) -> Result<()> {
    let mut sorted = sorter.sorted()?;
    let Some((mut group_key, first)) = sorted.next().transpose()? else { return Ok(()) };
    let mut values = vec![first];
    for item in sorted {
        let (key, value) = item?;
        if key != group_key {
            each(group_key, values)?;
            group_key = key;
            values = Vec::new();
        }
        values.push(value);
    }
    each(group_key, values)
}
