//! What a site says that its pages must not be used for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `docs/guides/dataset.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub enum OptOut {
    #[serde(rename = "noai")]
    NoAi,
    #[serde(rename = "noimageai")]
    NoImageAi,
    #[serde(rename = "tdm-reservation")]
    TdmReservation,
    #[serde(rename = "content-signal:ai-train")]
    SignalAiTrain,
    #[serde(rename = "content-signal:ai-input")]
    SignalAiInput,
    #[serde(rename = "content-signal:search")]
    SignalSearch,
    #[serde(rename = "content-usage:train-ai")]
    UsageAiTrain,
    #[serde(rename = "content-usage:ai-use")]
    UsageAiInput,
    #[serde(rename = "content-usage:search")]
    UsageSearch,
    #[serde(rename = "robots:ai-crawlers")]
    AiCrawlers,
}

/// What pages may be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    /// Training or tuning a model.
    AiTrain,
    /// Giving a page to a model while it answers.
    AiInput,
    /// A search index.
    Search,
}

impl OptOut {
    pub fn forbids(self, intended: Use) -> bool {
        match self {
            Self::NoAi | Self::TdmReservation => matches!(intended, Use::AiTrain | Use::AiInput),
            Self::SignalAiTrain | Self::UsageAiTrain | Self::AiCrawlers => intended == Use::AiTrain,
            Self::SignalAiInput | Self::UsageAiInput => intended == Use::AiInput,
            Self::SignalSearch | Self::UsageSearch => intended == Use::Search,
            // It is about the page's images, and not about its text.
            Self::NoImageAi => false,
        }
    }

    /// Each once, in a fixed order.
    pub fn sorted(mut opt_outs: Vec<Self>) -> Vec<Self> {
        opt_outs.sort_unstable();
        opt_outs.dedup();
        opt_outs
    }
}
