//! AWS's usual ways to a bucket's keys, and what else a bucket may ask for. Test sites stand in for its token services, and the metadata lookup is off.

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

#[test]
fn a_bucket_with_object_lock_gets_checksums() {
    const REFUSAL: &str = "<Error><Code>InvalidRequest</Code><Message>Content-MD5 OR x-amz-checksum- HTTP header is \
                           required for Put Object requests with Object Lock parameters</Message></Error>";
    let bucket = Bucket::new();
    let relay = Relay::to(bucket.port());
    relay.set(|head| match head.starts_with("PUT /crawls/some") && !head.contains("x-amz-checksum-crc32") {
        true => Treatment::Answer(400, REFUSAL),
        false => Treatment::Pass,
    });
    let site = Site::new(|request| match request.path.as_str() {
        "/" => Reply::links(["/large"]),
        "/large" => Reply::large_file(200, ms(0)),
        _ => Reply::status(404),
    });
    let seine = bucket.used_by(Seine::new()).set("archive.endpoint", &relay.url());
    let line = format!("--archival {}", site.url("/"));
    seine.run(&format!("crawl --allow-private {line}")).exits(1).says("set archive.checksums = true");

    let seine = seine.set("archive.checksums", "true");
    assert_eq!(seine.crawl(&line).paths(), ["/", "/large"]);
    seine.run("verify").exits(0);
}

#[test]
fn a_session_token_goes_only_with_its_own_keys() {
    let service = Site::on_localhost(|_| Reply::status(403));
    let token_sent_by = |seine: Seine| {
        let seine = seine.set("archive.url", "s3://crawls").set("archive.endpoint", &service.url(""));
        seine.env("AWS_SESSION_TOKEN", "of-variables").run("export").exits(1);
        service.requests().last().unwrap().header("x-amz-security-token").map(str::to_owned)
    };
    let with_settings = || Seine::new().set("archive.access_key_id", "a").set("archive.secret_access_key", "b");
    let with_variables = Seine::new().env("AWS_ACCESS_KEY_ID", "a").env("AWS_SECRET_ACCESS_KEY", "b");
    assert_eq!(token_sent_by(with_settings()), None);
    assert_eq!(token_sent_by(with_settings().set("archive.session_token", "own")).unwrap(), "own");
    assert_eq!(token_sent_by(with_variables.set("archive.access_key_id", "")).unwrap(), "of-variables");
}

#[test]
fn a_stage_is_not_ready_until_the_bucket_has_taken_its_first_write() {
    let bucket = Bucket::new();
    let relay = Relay::to(bucket.port());
    relay.set(|head| if head.starts_with("PUT /crawls/some") { Treatment::Answer(503, "") } else { Treatment::Pass });
    let deployment = Deployment::new(Seine::new());
    let seine = bucket.used_by(deployment.seine).set("archive.endpoint", &relay.url());
    let deployment = Deployment { seine, ..deployment };
    let port = free_port();
    let _archiver = deployment.stage_with("archiver", &[("SEINE_TELEMETRY__LISTEN", &format!("127.0.0.1:{port}"))]);
    assert_eq!(http(port, "GET /readyz", "").unwrap(), (503, b"the archive is not open\n".to_vec()));
    relay.set(|_| Treatment::Pass);
    wait_until("it is ready", || http(port, "GET /readyz", "").unwrap().0 == 200);
}
