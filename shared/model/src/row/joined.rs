//! A row, and how it is joined from its parts.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::JobId;
use crate::row::{
    CacheStatus, Fields, OptOut, Outcome, ParseResult, Probe, Reason, ReasonCode, Rendering, SimHash, Verdict,
    WarcIndexEntry, WarcLocation, join_rules,
};
use crate::url::{Kind, Lineage, Source};

/// What happened to one URL. `docs/archive.md` describes each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Row {
    pub job: JobId,
    pub url: String,
    pub kind: Kind,
    pub outcome: Outcome,
    #[schema(value_type = Option<String>)]
    pub reason: Option<Reason>,
    pub status: Option<u16>,
    pub redirect_to: Option<String>,
    pub source: Source,
    pub source_url: Option<String>,
    pub depth: u32,
    pub priority: f64,
    pub attempts: u32,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub fetched_at: Option<Timestamp>,
    pub content_type: Option<String>,
    pub bytes: Option<u64>,
    pub truncated: bool,
    pub digest: Option<String>,
    #[schema(value_type = Option<String>)]
    pub ip: Option<IpAddr>,
    pub protocol: Option<String>,
    pub ttfb_ms: Option<u64>,
    pub total_ms: Option<u64>,
    pub cache_status: Option<CacheStatus>,
    pub second_cache_status: Option<CacheStatus>,
    pub second_total_ms: Option<u64>,
    pub title: Option<String>,
    pub language: Option<String>,
    pub canonical: Option<String>,
    pub noindex: bool,
    pub text: Option<String>,
    pub parse_run: Option<String>,
    pub capture: Option<String>,
    pub warc_file: Option<String>,
    pub warc_offset: Option<u64>,
    pub warc_length: Option<u64>,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub original_fetched_at: Option<Timestamp>,
    pub original_warc_file: Option<String>,
    pub original_warc_offset: Option<u64>,
    pub original_warc_length: Option<u64>,
    pub dns_ms: Option<u32>,
    pub connect_ms: Option<u32>,
    pub tls_ms: Option<u32>,
    #[serde(default)]
    pub rendered: bool,
    pub render_reason: Option<String>,
    pub dom_warc_file: Option<String>,
    pub dom_warc_offset: Option<u64>,
    pub dom_warc_length: Option<u64>,
    pub screenshot_file: Option<String>,
    pub headline: Option<String>,
    pub description: Option<String>,
    pub author: Option<String>,
    pub published: Option<String>,
    pub license: Option<String>,
    pub json_ld: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub fields: Option<Fields>,
    pub detected_language: Option<String>,
    pub words: Option<u32>,
    pub text_digest: Option<String>,
    #[schema(value_type = Option<String>)]
    pub simhash: Option<SimHash>,
    #[serde(default)]
    pub opt_outs: Vec<OptOut>,
}

impl Row {
    /// Its own record, which is a revisit if the page was unchanged.
    pub fn record(&self) -> Option<WarcLocation> {
        Some(WarcLocation { file: self.warc_file.clone()?, offset: self.warc_offset?, length: self.warc_length? })
    }

    /// For a revisit, the record in an earlier job that has the body.
    pub fn original(&self) -> Option<WarcLocation> {
        let file = self.original_warc_file.clone()?;
        Some(WarcLocation { file, offset: self.original_warc_offset?, length: self.original_warc_length? })
    }

    /// The record that has the body.
    pub fn payload(&self) -> Option<WarcLocation> {
        self.original().or_else(|| self.record())
    }

    /// The record that has the rendered DOM.
    pub fn dom(&self) -> Option<WarcLocation> {
        let file = self.dom_warc_file.clone()?;
        Some(WarcLocation { file, offset: self.dom_warc_offset?, length: self.dom_warc_length? })
    }

    /// `None` unless its job renders, and has decided on the page.
    pub fn rendering(&self) -> Option<Rendering> {
        let is_fault = |reason: &Reason| matches!(reason.code, ReasonCode::RenderFailed | ReasonCode::RenderIncomplete);
        Some(Rendering {
            why: self.render_reason.clone()?,
            is_rendered: self.rendered,
            fault: self.reason.clone().filter(is_fault),
            screenshot: self.screenshot_file.clone(),
        })
    }

    /// A row does not keep how many redirects led to it, only whether any did.
    pub fn lineage(&self) -> Lineage {
        Lineage {
            kind: self.kind,
            source: self.source,
            source_url: self.source_url.clone(),
            depth: self.depth,
            priority: self.priority,
            hops: u8::from(self.source == Source::Redirect),
            try_http: false,
            chain: None,
            request: None,
            frames: 0,
        }
    }

    /// The site gave the page, or said that it is unchanged.
    pub fn is_content(&self) -> bool {
        join_rules::is_content(self.status, self.original_warc_file.is_some(), self.reason.as_ref())
    }

    /// A page that search engines may list under this URL.
    pub fn is_indexable(&self) -> bool {
        let is_canonical = self.canonical.as_ref().is_none_or(|canonical| *canonical == self.url);
        self.kind == Kind::Page && self.is_content() && is_canonical && !self.noindex
    }

    /// Makes the row of a verdict from the other parts of its capture. [`join_rules`] says which parts those are.
    pub fn join(
        job: &JobId,
        verdict: Verdict,
        parsed: Option<ParseResult>,
        index_entry: Option<WarcIndexEntry>,
        probe: Option<Probe>,
        dom: Option<WarcIndexEntry>,
    ) -> Self {
        let Verdict { lineage, response, .. } = verdict;
        let response = response.as_ref();
        let original = response.and_then(|response| response.original.as_deref());
        let connection = response.and_then(|response| response.connection);
        let parsed = parsed.unwrap_or_default();
        let rendering = parsed.rendering.as_deref();
        let rendered = rendering.is_some_and(|rendering| rendering.is_rendered);
        let dom = dom.filter(|_| rendered);
        let mut opt_outs = verdict.opt_outs;
        opt_outs.retain(|opt_out| !(parsed.grants_mining && *opt_out == OptOut::TdmReservation));
        opt_outs.extend(parsed.opt_outs);
        let extracted = parsed.extracted.map(|extracted| *extracted).unwrap_or_default();
        Self {
            job: job.clone(),
            url: verdict.url,
            kind: lineage.kind,
            outcome: verdict.outcome,
            reason: join_rules::row_reason(verdict.reason, parsed.reason),
            status: response.map(|response| response.status),
            redirect_to: parsed.redirect_to,
            source: lineage.source,
            source_url: lineage.source_url,
            depth: lineage.depth,
            priority: (lineage.priority * 1e9).round() / 1e9,
            attempts: verdict.attempts,
            fetched_at: verdict.fetched_at,
            content_type: response.and_then(|response| response.content_type.clone()),
            bytes: response.map(|response| response.bytes),
            truncated: response.is_some_and(|response| response.truncated.is_some()),
            digest: response.map(|response| response.digest.clone()),
            ip: response.and_then(|response| response.ip),
            protocol: response.map(|response| response.protocol.clone()),
            ttfb_ms: response.and_then(|response| response.ttfb_ms),
            total_ms: verdict.total_ms,
            cache_status: verdict.cache_status,
            second_cache_status: probe.as_ref().and_then(|probe| probe.cache_status),
            second_total_ms: probe.map(|probe| probe.total_ms),
            title: parsed.title,
            language: parsed.language,
            canonical: parsed.canonical,
            noindex: parsed.noindex,
            text: parsed.text,
            parse_run: parsed.run,
            capture: response.map(|_| verdict.capture),
            warc_offset: index_entry.as_ref().map(|index_entry| index_entry.warc_offset),
            warc_length: index_entry.as_ref().map(|index_entry| index_entry.warc_length),
            etag: response.and_then(|response| response.validators.etag.clone()),
            last_modified: response.and_then(|response| response.validators.last_modified.clone()),
            original_fetched_at: original.map(|original| original.fetched_at),
            original_warc_file: original.map(|original| original.record.file.clone()),
            original_warc_offset: original.map(|original| original.record.offset),
            original_warc_length: original.map(|original| original.record.length),
            warc_file: index_entry.map(|index_entry| index_entry.warc_file),
            dns_ms: connection.map(|times| times.dns_ms),
            connect_ms: connection.map(|times| times.connect_ms),
            tls_ms: connection.and_then(|times| times.tls_ms),
            rendered,
            render_reason: rendering.map(|rendering| rendering.why.clone()),
            dom_warc_offset: dom.as_ref().map(|dom| dom.warc_offset),
            dom_warc_length: dom.as_ref().map(|dom| dom.warc_length),
            dom_warc_file: dom.map(|dom| dom.warc_file),
            screenshot_file: rendering.and_then(|rendering| rendering.screenshot.clone()),
            headline: extracted.headline,
            description: extracted.description,
            author: extracted.author,
            published: extracted.published,
            license: extracted.license,
            json_ld: extracted.json_ld,
            fields: extracted.fields,
            detected_language: extracted.detected_language,
            words: extracted.words,
            text_digest: extracted.text_digest,
            simhash: extracted.simhash,
            opt_outs: OptOut::sorted(opt_outs),
        }
    }
}
