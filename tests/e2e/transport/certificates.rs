//! Certificates as the `openssl` command makes them. Each has a name, and lies in `NAME.pem` and `NAME.key`.

use std::fs;
use std::net::Ipv4Addr;

use seine_testweb::{RawSite, Tls, new_address};
use tempfile::TempDir;

use super::three_pages;
use crate::harness::*;

/// Such a key is made much faster than one for RSA, which only the old suites need.
const EC_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";

pub struct Certificates(TempDir);

impl Certificates {
    /// Starts with the authority `root`.
    pub fn new() -> Self {
        let certificates = Self(TempDir::new().unwrap());
        certificates.request("root", &format!("{EC_KEY} -subj /CN=root"));
        certificates
    }

    pub fn openssl(&self, arguments: &str) {
        start(self.0.path(), &format!("openssl {arguments}")).finish().exits(0);
    }

    /// Without `-config`, the certificate has `CA:TRUE`.
    pub fn request(&self, name: &str, arguments: &str) {
        self.openssl(&format!("req -x509 -noenc -keyout {name}.key -out {name}.pem {arguments}"));
    }

    pub fn authority(&self, name: &str, issuer: Option<&str>, issuer_url: Option<&str>) {
        let signer = issuer.map(|issuer| signed_by(issuer, issuer_url)).unwrap_or_default();
        self.request(name, &format!("{EC_KEY} -subj /CN={name} {signer}"));
    }

    pub fn leaf(&self, ip: Ipv4Addr, issuer: &str, issuer_url: Option<&str>) -> Tls {
        let extensions = format!("-addext subjectAltName=IP:{ip} -addext basicConstraints=CA:FALSE");
        let signer = signed_by(issuer, issuer_url);
        let name = ip.to_string();
        self.request(&name, &format!("-newkey rsa:2048 -config /dev/null -subj /CN=leaf {extensions} {signer}"));
        self.tls(&name)
    }

    /// A site of three pages that sends only its own certificate.
    pub fn site(&self, issuer: &str, issuer_url: Option<&str>, suites: Option<&'static str>) -> RawSite {
        let ip = new_address();
        RawSite::at(ip, Some(Tls { suites, ..self.leaf(ip, issuer, issuer_url) }), three_pages)
    }

    pub fn tls(&self, name: &str) -> Tls {
        let path = |extension| self.0.path().join(format!("{name}.{extension}"));
        Tls { chain: path("pem"), key: path("key"), ..Tls::default() }
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.0.path().join(file)).unwrap()
    }

    /// A user whose `SSL_CERT_FILE` lists these.
    pub fn trusted_by_seine(&self, names: &[impl AsRef<str>]) -> Seine {
        let seine = Seine::new().env("SSL_CERT_FILE", "ca.pem");
        let files: Vec<_> = names.iter().map(|name| self.read(&format!("{}.pem", name.as_ref()))).collect();
        seine.write("ca.pem", files.concat());
        seine
    }
}

fn signed_by(issuer: &str, issuer_url: Option<&str>) -> String {
    let access = issuer_url.map(|url| format!("-addext authorityInfoAccess=caIssuers;URI:{url}"));
    format!("-CA {issuer}.pem -CAkey {issuer}.key {}", access.unwrap_or_default())
}
