//! PDFs: as Chromium prints them, as qpdf locks them, and as nobody should make them.

use std::fs;
use std::io::Write;
use std::process::Command;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;

const REPORT: &str = "<title>Yearly report</title><h1>Results</h1><p>Sales in Zürich rose by 12% &lt;script&gt;, and the \
    office found that its customers were pleased with what they had bought.<p style='break-before: page'>The second page.";

fn run(seine: &Seine, line: &str) {
    let mut words = line.split(' ');
    Process::spawn(Command::new(words.next().unwrap()).args(words).current_dir(seine.path(""))).finish().exits(0);
}

fn print(seine: &Seine, html: &str, name: &str) {
    seine.write("page.html", format!("<meta charset=utf-8>{html}"));
    let flags = "--no-sandbox --no-pdf-header-footer --disable-background-networking --user-data-dir=profile";
    run(
        seine,
        &format!("chromium-headless-shell {flags} --print-to-pdf={name} file://{}", seine.path("page.html").display()),
    );
}

/// One page for each stream of content, which is deflated twice. `/X` draws nothing itself.
fn pdf_of(streams: &[Vec<u8>], form: &str) -> Vec<u8> {
    let deflate = |bytes: &[u8]| {
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        zlib.write_all(bytes).unwrap();
        zlib.finish().unwrap()
    };
    let resources = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> /XObject << /X 3 0 R >> >>";
    let kids: String = (0..streams.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(),
        format!("<< /Type /Pages /Count {} /Kids [{kids}] >>", streams.len()).into_bytes(),
        format!("<< /Subtype /Form {resources} /Length {} >>\nstream\n{form}\nendstream", form.len()).into_bytes(),
    ];
    for stream in streams.iter().map(|stream| deflate(&deflate(stream))) {
        let contents = objects.len() + 2;
        objects.push(
            format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {resources} /Contents {contents} 0 R >>")
                .into_bytes(),
        );
        let head = format!("<< /Filter [/FlateDecode /FlateDecode] /Length {} >>\nstream\n", stream.len());
        objects.push([head.as_bytes(), &stream, b"\nendstream"].concat());
    }
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1);
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{} 0 obj\n", index + 1).as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end =
        format!("{table}trailer\n<< /Size {} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", objects.len() + 1, file.len());
    [file, end.into_bytes()].concat()
}

#[test]
fn a_pdf_gives_its_text_or_a_reason_and_costs_only_itself() {
    let seine = Seine::new().set("parser.pdf_time", "2s").set("parser.pdf_memory", "128MiB");
    print(&seine, REPORT, "report.pdf");
    print(&seine, "<div style='background: black; height: 9em; print-color-adjust: exact'></div>", "scanned.pdf");
    run(&seine, "qpdf --encrypt secret secret 256 -- report.pdf locked.pdf");
    run(&seine, "qpdf --encrypt  owner 256 --print=none -- report.pdf restricted.pdf");
    let report = fs::read(seine.path("report.pdf")).unwrap();
    seine.write("download", &report);
    seine.write("damaged.pdf", &report[..200]);
    let first = b"BT /F 12 Tf 50 700 Td (Kept) Tj ET".to_vec();
    seine.write("huge.pdf", pdf_of(&[first.clone(), b"q Q ".repeat(2 << 20)], ""));
    seine.write("slow.pdf", pdf_of(&[first.clone(), b"/X Do ".repeat(20_000)], &"q Q ".repeat(20_000)));
    seine.write("panics.pdf", pdf_of(&[first, b"BT /Missing 12 Tf (a) Tj ET".to_vec()], ""));
    let cases = [
        ("report.pdf", ""),
        ("download", ""),
        ("restricted.pdf", ""),
        ("scanned.pdf", "no_text"),
        ("locked.pdf", "pdf_locked"),
        ("damaged.pdf", "pdf_damaged"),
        ("huge.pdf", "pdf_limit"),
        ("slow.pdf", "pdf_limit"),
        ("panics.pdf", "pdf_damaged"),
    ];
    let folder = seine.path("");
    let site = Site::new(move |request| match (request.path.as_str(), fs::read(folder.join(&request.path[1..]))) {
        ("/", _) => Reply::links(cases.map(|(name, _)| name)),
        ("/download", Ok(file)) => Reply::bytes("application/octet-stream", file),
        (_, Ok(file)) => Reply::bytes("application/pdf", file),
        (_, Err(_)) => Reply::status(404),
    });

    let rows = seine.crawl(&format!("{} --extract markdown --keep-extensions pdf", site.url("/")));
    let row = |name: &str| rows.row(&site.url(&format!("/{name}")));
    for (name, reason) in cases {
        assert_eq!(rows.verdict(row(name)["url"].as_str().unwrap()), ("fetched", reason), "{}", row(name));
    }
    let text = "Results\n\nSales in Zürich rose by 12% \\<script>, and the office found that its customers were pleased with \
        what they had bought.\n\nThe second page.";
    for name in ["report.pdf", "download", "restricted.pdf"] {
        assert_eq!(
            json!([row(name)["text"], row(name)["title"], row(name)["detected_language"]]),
            json!([text, "Yearly report", "en"])
        );
    }
    for (name, words) in
        [("huge.pdf", "128 MiB of memory"), ("slow.pdf", "2 s"), ("panics.pdf", "1 of the PDF's 2 pages")]
    {
        assert!(row(name)["reason"].as_str().unwrap().contains(words) && row(name)["text"] == "Kept", "{}", row(name));
    }
    assert!(rows.record(&site.url("/download")).heads.contains("WARC-Identified-Payload-Type: application/pdf\r\n"));
    assert_eq!(rows.warnings(), "truncated no_text");

    assert_eq!(seine.run("extract report.pdf").exits(0).stdout, format!("{text}\n"));
    seine.run("extract locked.pdf").exits(1).says("locked.pdf: pdf_locked: the PDF needs a password");
}
