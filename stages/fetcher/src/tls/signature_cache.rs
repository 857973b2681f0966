//! Spares the arithmetic of checking a certificate's signature again.

use std::sync::LazyLock;

use aws_lc_rs::digest;
use quick_cache::sync::Cache;
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};

const CACHED_SIGNATURES: usize = 65_536;

/// Digests of the certificates' signatures that were found good.
static GOOD_SIGNATURES: LazyLock<Cache<[u8; digest::SHA256_OUTPUT_LEN], ()>> =
    LazyLock::new(|| Cache::new(CACHED_SIGNATURES));

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// rustls wants its algorithms to live for ever, so they are leaked. That happens once in a process.
pub fn with_caching(algorithms: &[Algorithm]) -> &'static [Algorithm] {
    let mut caching: Vec<Algorithm> = Vec::new();
    for &algorithm in algorithms {
        caching.push(Box::leak(Box::new(CachingVerifier(algorithm))));
    }
    caching.leak()
}

/// Checks each signature once: a site shows the same chain each time, and most sites share their intermediates.
///
/// Only the arithmetic is spared. Names, dates and the path to an authority are checked on every full handshake.
#[derive(Debug)]
struct CachingVerifier(Algorithm);

impl SignatureVerificationAlgorithm for CachingVerifier {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let mut hasher = digest::Context::new(&digest::SHA256);
        // Each part goes in after its length, so that no two sets of parts give the same bytes.
        for part in [&*self.public_key_alg_id(), &*self.signature_alg_id(), public_key, message, signature] {
            hasher.update(&part.len().to_be_bytes());
            hasher.update(part);
        }
        let key = hasher.finish().as_ref().try_into().map_err(|_| InvalidSignature)?;
        if GOOD_SIGNATURES.get(&key).is_none() {
            self.0.verify_signature(public_key, message, signature)?;
            GOOD_SIGNATURES.insert(key, ());
        }
        Ok(())
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
    use rustls::crypto::aws_lc_rs::default_provider;
    use rustls::pki_types::alg_id::{ECDSA_SHA256, ED25519};

    use super::*;

    fn verifier(id: AlgorithmIdentifier) -> CachingVerifier {
        let all = default_provider().signature_verification_algorithms.all;
        CachingVerifier(*all.iter().find(|algorithm| algorithm.signature_alg_id() == id).unwrap())
    }

    #[test]
    fn a_good_signature_vouches_for_nothing_else() {
        let right = verifier(ED25519);
        let wrong = verifier(ECDSA_SHA256);
        let signer = Ed25519KeyPair::generate().unwrap();
        let stranger = Ed25519KeyPair::generate().unwrap();
        let key = signer.public_key().as_ref();
        let signature = signer.sign(b"certificate");
        for _ in 0..2 {
            assert!(right.verify_signature(key, b"certificate", signature.as_ref()).is_ok());
            assert!(wrong.verify_signature(key, b"certificate", signature.as_ref()).is_err());
            assert!(right.verify_signature(key, b"another", signature.as_ref()).is_err());
            assert!(right.verify_signature(key, b"certificate", stranger.sign(b"certificate").as_ref()).is_err());
            assert!(
                right.verify_signature(stranger.public_key().as_ref(), b"certificate", signature.as_ref()).is_err()
            );
            assert_eq!(GOOD_SIGNATURES.len(), 1);
        }
    }
}
