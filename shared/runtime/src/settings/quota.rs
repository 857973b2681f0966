//! How much each owner may ask of sites.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuotaSettings {
    pub pages_a_day: Option<u64>,
    pub owners: BTreeMap<String, u64>,
}

impl QuotaSettings {
    pub fn of(&self, account: &str) -> Option<u64> {
        let own = self.owners.iter().find(|(name, _)| name.to_lowercase() == account);
        own.map(|(_, pages)| *pages).or(self.pages_a_day)
    }
}
