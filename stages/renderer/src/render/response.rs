//! A stored response in the form that a browser is given.

use base64::prelude::{BASE64_STANDARD, Engine};
use seine_content::body::content_of;
use seine_model::message::Page;
use serde_json::{Value, json};

/// Chromium takes no message over 100 MiB.
const MAX_BODY_BYTES: usize = 32 << 20;
/// The browser is given the decoded body. It must show that, and neither save it nor send reports on it.
const WITHHELD_HEADERS: [&str; 8] = [
    "alt-svc",
    "content-disposition",
    "content-encoding",
    "content-length",
    "nel",
    "report-to",
    "reporting-endpoints",
    "transfer-encoding",
];
const ALLOW_ORIGIN: &str = "access-control-allow-origin";

pub struct StoredResponse {
    status: u16,
    /// That of the request which it answers.
    pub variant: u64,
    headers: Vec<(String, Vec<u8>)>,
    /// In Base64.
    body: String,
}

impl StoredResponse {
    /// `Err` says why no browser could use it.
    pub fn of(page: &Page, has_secret_cookies: bool) -> Result<Self, String> {
        let body = content_of(page, MAX_BODY_BYTES + 1)?;
        if body.len() > MAX_BODY_BYTES {
            return Err("its body is over 32 MiB".to_owned());
        }
        // The archive has blanked such cookies, and the browser gets the real ones from the jar.
        let is_withheld = |name: &str| WITHHELD_HEADERS.contains(&name) || (has_secret_cookies && name == "set-cookie");
        let headers = page.headers.iter().filter(|(name, _)| !is_withheld(name));
        Ok(Self {
            status: page.facts.status,
            variant: page.lineage.variant(),
            headers: headers.map(|(name, value)| (name.clone(), value.to_vec())).collect(),
            body: BASE64_STANDARD.encode(body),
        })
    }

    pub fn without_body(status: u16, headers: &[(&str, &str)]) -> Self {
        let headers = headers.iter().map(|(name, value)| ((*name).to_owned(), value.as_bytes().to_vec())).collect();
        Self { status, variant: 0, headers, body: String::new() }
    }

    pub fn status(&self) -> u16 {
        self.status
    }

    pub fn bytes(&self) -> usize {
        self.body.len() + self.headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
    }

    /// The parameters of `Fetch.fulfillRequest`.
    ///
    /// A script or a font is fetched once, perhaps for another origin or for none. So that the site's answer to that
    /// does not shut this page out, it can be allowed for `also_allowed`.
    pub fn fulfilment(&self, request_id: &str, also_allowed: Option<&str>) -> Value {
        let mut lines = Vec::new();
        for (name, value) in self.headers.iter().filter(|(name, _)| also_allowed.is_none() || name != ALLOW_ORIGIN) {
            lines.push([name.as_bytes(), b": ", value].concat());
        }
        lines.extend(also_allowed.map(|origin| format!("{ALLOW_ORIGIN}: {origin}").into_bytes()));
        let phrase = http::StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        json!({
            "requestId": request_id,
            "responseCode": self.status,
            "responsePhrase": phrase.unwrap_or("Unknown"),
            "binaryResponseHeaders": BASE64_STANDARD.encode(lines.join(&0)),
            "body": self.body,
        })
    }
}
