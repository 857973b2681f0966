use super::PageViews;

fn read(file: &str) -> Result<PageViews, String> {
    PageViews::parse(file, &["utm_*".to_owned()])
}

#[test]
fn exports_as_analytics_tools_write_them() {
    for file in [
        "/a,1234\n/café,5",
        "# ----\n# Pages and screens\n\nPage path and screen class,Active users,Views\n/a,7,1234\n(not set),1,1\n/café,2,5",
        "Page,Pageviews,Unique Pageviews\n/a,\"1,200\",3\n/a?utm_source=x,34,1\n/caf%C3%A9,5,1\n,\"1,239\",5\n\nDay,Pageviews\n1/2/24,9",
        "\u{feff}Bericht\nSeite;Nutzer;Aufrufe\n/a;3;1.234\n/café;1;5,00\n",
        "Label\tPageviews\tMetadata: url\n/x\t1 234\thttps://www.a.com/a\n/y\t5\thttp://a.com/café",
        "views,page\r\n1234,a.com/a\r\n5.0,a.com/café\r\n",
    ] {
        let views = read(file).unwrap();
        let found =
            ["https://a.com/a", "http://www.a.com/caf%C3%A9?utm_id=1", "https://a.com/b"].map(|url| views.of(url));
        assert_eq!(found, [Some(1234), Some(5), None], "{file}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (file, words) in [
        ("", "no line with both"),
        ("Page title,Views\nHome,5", "no line with both"),
        ("/a,1,2", "several columns"),
        ("page,views\n/a,5\n/b,1.5k", "line 3 has `1.5k`"),
    ] {
        let error = read(file).err().unwrap();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn priority_grows_with_the_logarithm() {
    let views = read("/most,9999\n/some,99\n/none,0").unwrap();
    let priority = |path| views.priority_of(&format!("http://a.com{path}")).map(|it| (it * 1000.0).round() / 1000.0);
    assert_eq!(["/most", "/some", "/none"].map(priority), [Some(0.99), Some(0.545), None]);
}
