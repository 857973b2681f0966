//! AWS's usual ways to a bucket's keys. Test sites stand in for its token services, and the metadata lookup is off.

use seine_testweb::{Reply, Site};

use crate::harness::*;

const EXPIRY: &str = "2100-01-01T00:00:00Z";

fn token_services() -> Site {
    Site::on_localhost(|request| {
        let form = String::from_utf8_lossy(&request.body);
        if request.path == "/role" && request.header("authorization") == Some("pod") {
            let keys =
                format!(r#"{{"AccessKeyId":"key","SecretAccessKey":"secret","Token":"","Expiration":"{EXPIRY}"}}"#);
            Reply::bytes("application/json", keys)
        } else if form.contains("Action=AssumeRoleWithWebIdentity") && form.contains("WebIdentityToken=signed") {
            let keys = format!(
                "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
                 <AccessKeyId>key</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken></SessionToken>\
                 <Expiration>{EXPIRY}</Expiration></Credentials></AssumeRoleWithWebIdentityResult>\
                 </AssumeRoleWithWebIdentityResponse>"
            );
            Reply::bytes("text/xml", keys)
        } else {
            Reply::status(403)
        }
    })
}

#[test]
fn a_profile_a_web_identity_and_a_containers_role_each_open_the_bucket() {
    let bucket = Bucket::new();
    let services = token_services();
    let site = Site::tree(3, ms(0));
    let user = || bucket.used_without_keys_by(Seine::new()).env("AWS_ENDPOINT_URL_STS", &services.url(""));

    let with_profile = user().env("AWS_PROFILE", "crawls");
    with_profile.write("aws-keys", "[crawls]\r\naws_access_key_id = key\r\naws_secret_access_key = secret\r\n");
    assert_eq!(with_profile.crawl(&site.url("/")).paths(), tree_paths(3));
    assert_eq!(services.request_count(), 0);

    let in_container = |token: &str| {
        user()
            .env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &services.url("/role"))
            .env("AWS_CONTAINER_AUTHORIZATION_TOKEN", token)
    };
    assert_eq!(in_container("pod").rows("").paths(), tree_paths(3));
    in_container("wrong").run("export").exits(1).says("the bucket needs keys").says("403");

    let with_identity =
        user().env("AWS_WEB_IDENTITY_TOKEN_FILE", "token").env("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/seine");
    with_identity.write("token", "signed");
    assert_eq!(with_identity.rows("").paths(), tree_paths(3));

    let requests = services.request_count();
    assert_eq!(bucket.used_by(in_container("pod")).rows("").paths(), tree_paths(3));
    in_container("pod").env("AWS_ACCESS_KEY_ID", "key").run("export").exits(1).says("only one of its two keys");
    assert_eq!(services.request_count(), requests);
}
