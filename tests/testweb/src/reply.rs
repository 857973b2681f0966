use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::sync::Barrier;

#[derive(Clone)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, Vec<u8>)>,
    pub(crate) latency: Duration,
    pub(crate) barrier: Option<Arc<Barrier>>,
    pub(crate) ending: Ending,
    pub body: Vec<u8>,
}

/// What follows the body.
#[derive(Clone, Copy)]
pub enum Ending {
    Whole,
    /// The end of a body that had no stated length.
    Chunked,
    /// The connection breaks.
    Cut,
    /// Silence.
    Stall,
    /// The body again after each such pause, for ever.
    Repeat(Duration),
    /// The same, so many times.
    RepeatTimes(usize, Duration),
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            latency: Duration::ZERO,
            barrier: None,
            ending: Ending::Whole,
            body: Vec::new(),
        }
    }

    pub fn bytes(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("content-type", content_type)
    }

    pub fn text(body: &str) -> Self {
        Self::bytes("text/plain", body)
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::bytes("text/html", body)
    }

    pub fn links<T: AsRef<str>>(hrefs: impl IntoIterator<Item = T>) -> Self {
        Self::html(
            hrefs.into_iter().map(|href| format!("<a href=\"{}\">link</a>\n", href.as_ref())).collect::<String>(),
        )
    }

    /// `entry` is `url` for a sitemap, and `sitemap` for an index.
    pub fn sitemap(entry: &str, urls: impl IntoIterator<Item = String>) -> Self {
        let root = if entry == "url" { "urlset" } else { "sitemapindex" };
        let entries: String = urls.into_iter().map(|url| format!("<{entry}><loc>{url}</loc></{entry}>\n")).collect();
        Self::bytes("application/xml", format!("<?xml version=\"1.0\"?>\n<{root}>\n{entries}</{root}>"))
    }

    /// A file of `pieces` times `Reply::piece`, with a pause before each but the first. It states no length.
    pub fn large_file(pieces: usize, pause: Duration) -> Self {
        Self::bytes("application/octet-stream", Self::piece()).then(Ending::RepeatTimes(pieces - 1, pause))
    }

    /// It cannot be compressed, and its length is odd, so that a misplaced part of a file shows.
    pub fn piece() -> Vec<u8> {
        let mut piece = vec![0; 100_003];
        fastrand::Rng::with_seed(1).fill(&mut piece);
        piece
    }

    pub fn redirect(location: &str) -> Self {
        Self::status(301).header("location", location)
    }

    /// A page of `Site::tree`.
    pub fn tree(path: &str, pages: usize) -> Self {
        let number = if path == "/" { Some(0) } else { path[1..].parse::<usize>().ok() };
        let Some(number) = number.filter(|&number| number < pages) else { return Self::status(404) };
        let children = [2 * number + 1, 2 * number + 2].into_iter().filter(|&child| child < pages);
        let mut page = Self::links(children.map(|child| format!("/{child}")).chain(["/".to_owned()]));
        page.body.extend(format!("<title>Page {number}</title>").bytes());
        page
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name, value.as_ref().to_vec()));
        self
    }

    pub fn gzip(self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.body).unwrap();
        Self { body: encoder.finish().unwrap(), ..self }.header("content-encoding", "gzip")
    }

    pub fn after(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Not before as many replies are ready as the barrier was made for.
    pub fn together(self, barrier: &Arc<Barrier>) -> Self {
        Self { barrier: Some(barrier.clone()), ..self }
    }

    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}
