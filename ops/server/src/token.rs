//! The operator's token, and the sessions that it signs. A session stands for that token or an owner's in a browser.

use aws_lc_rs::digest::{Digest, SHA256, digest};
use aws_lc_rs::hmac;
use jiff::Timestamp;
use subtle::ConstantTimeEq;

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

    /// The value of a cookie. It gives no token away, any replica can check it, and a new operator's token voids it.
    ///
    /// `token_id` is empty for the operator.
    pub fn session(&self, token_id: &str, until: Timestamp) -> String {
        let mut signed = until.as_second().to_string();
        if !token_id.is_empty() {
            signed = format!("{signed}.{token_id}");
        }
        format!("{signed}.{}", hex::encode(hmac::sign(&self.key, signed.as_bytes())))
    }

    /// `None` unless the session holds.
    pub fn token_id_in<'a>(&self, session: &'a str, now: Timestamp) -> Option<&'a str> {
        let (signed, signature) = session.rsplit_once('.')?;
        hmac::verify(&self.key, signed.as_bytes(), &hex::decode(signature).ok()?).ok()?;
        let (until, token_id) = signed.split_once('.').unwrap_or((signed, ""));
        until.parse().is_ok_and(|until: i64| until > now.as_second()).then_some(token_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_holds_only_for_its_token_and_its_time() {
        let token = ApiToken::new("one");
        let at = |second| Timestamp::from_second(second).unwrap();
        for id in ["", "ab12"] {
            let session = token.session(id, at(100));
            assert_eq!(token.token_id_in(&session, at(99)), Some(id));
            assert_eq!(token.token_id_in(&session, at(100)), None);
            assert_eq!(token.token_id_in(&session.replacen("100", "900", 1), at(99)), None);
            assert_eq!(ApiToken::new("two").token_id_in(&session, at(99)), None);
        }
        assert_eq!(token.token_id_in("100.", at(99)), None);
        assert_eq!(token.token_id_in(&token.session("ab12", at(100)).replace(".ab12.", "."), at(99)), None);
    }
}
