//! The API's one token, and the signed sessions that stand for it in a browser.

use aws_lc_rs::digest::{Digest, SHA256, digest};
use aws_lc_rs::hmac;
use jiff::Timestamp;
use subtle::ConstantTimeEq;

#[derive(Clone)]
pub struct ApiToken {
    /// Digests are compared, so that not even the token's length shows in the time that it takes.
    digest: Digest,
    key: hmac::Key,
}

impl ApiToken {
    pub fn new(token: &str) -> Self {
        Self { digest: digest(&SHA256, token.as_bytes()), key: hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()) }
    }

    pub fn is(&self, given: &str) -> bool {
        digest(&SHA256, given.trim().as_bytes()).as_ref().ct_eq(self.digest.as_ref()).into()
    }

    /// The value of a cookie. It does not give the token away, any replica can check it, and a new token voids it.
    pub fn session(&self, until: Timestamp) -> String {
        let until = until.as_second().to_string();
        format!("{until}.{}", hex::encode(hmac::sign(&self.key, until.as_bytes())))
    }

    pub fn accepts_session(&self, session: &str, now: Timestamp) -> bool {
        let Some((until, signature)) = session.split_once('.') else { return false };
        hex::decode(signature).is_ok_and(|signature| hmac::verify(&self.key, until.as_bytes(), &signature).is_ok())
            && until.parse().is_ok_and(|until: i64| until > now.as_second())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_holds_only_for_its_token_and_its_time() {
        let token = ApiToken::new("one");
        let at = |second| Timestamp::from_second(second).unwrap();
        let session = token.session(at(100));
        assert!(token.accepts_session(&session, at(99)));
        assert!(!token.accepts_session(&session, at(100)));
        assert!(!token.accepts_session(&session.replacen("100", "900", 1), at(99)));
        assert!(!token.accepts_session("100.", at(99)));
        assert!(!ApiToken::new("two").accepts_session(&session, at(99)));
    }
}
