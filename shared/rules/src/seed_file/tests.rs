//! Tests of reading whole seed files.

use super::*;

fn seeds(bytes: &[u8]) -> Vec<String> {
    let file = SeedFile::parse(bytes).unwrap();
    assert_eq!(file.bad_lines, []);
    file.seeds.iter().map(Seed::to_string).collect()
}

#[test]
fn files_as_people_save_them() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for file in [
        b"a.com\nhttp://b.org/x\n".to_vec(),
        b"\xef\xbb\xbfa.com\r\n\r\n  HTTP://B.org/x  \r\n".to_vec(),
        b"# mine\ra.com # the first\rhttp://b.org/x#top".to_vec(),
        b"1,a.com\n2,http://b.org/x\n".to_vec(),
        b"#N/A,a.com\n#REF!,http://b.org/x\n".to_vec(),
        b"URL\n\"a.com\"\n\"http://b.org/x\"\n".to_vec(),
        b"Name;URL;Docs\n\"A; Inc\";a.com;c.net\n;;\nB;http://b.org/x;d.net\n".to_vec(),
        b"url,note\na.com,first\nhttp://b.org/x,second\n".to_vec(),
        b"note,url\n\"see\n\nc.net, \"\"or\"\"\nd.net\",a.com\n5\" disks,http://b.org/x\n".to_vec(),
        utf16("\u{feff}rank\tdomain\r\n1\ta.com\r\n2\thttp://b.org/x\r\n"),
        utf16("a.com\nhttp://b.org/x"),
    ] {
        assert_eq!(seeds(&file), ["a.com/", "http://b.org/x"], "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_short_file_in_windows_1252() {
    assert_eq!(seeds(b"b\xfccher.de"), ["xn--bcher-kva.de/"]);
    assert_eq!(seeds(b"caf\xe9.fr\r\n"), ["xn--caf-dma.fr/"]);
    assert_eq!(seeds(b"a.com/\xa35"), ["a.com/%C2%A35"]);
}

#[test]
fn a_comma_in_a_path_is_part_of_the_url() {
    assert_eq!(seeds(b"https://a.com/map?at=1,2;3"), ["https://a.com/map?at=1,2;3"]);
}

#[test]
fn every_bad_line_is_named() {
    let file = SeedFile::parse(b"a.com\nnot a url\n\nftp://b.org/\n42\nc.com,d.com\nme@e.com\nf.com\n").unwrap();
    assert_eq!(file.seeds.len(), 2);
    assert_eq!(file.bad_lines.iter().map(|line| line.number).collect::<Vec<_>>(), [2, 4, 5, 6, 7]);
}

#[test]
fn the_urls_cell_is_found_whatever_the_heading() {
    for file in [
        "uri,type\nURL1,html\nURL2,pdf",
        "type;link\nhtml;URL1\npdf;URL2",
        "Domain,Page URL,Image URL\nc.com,URL1,http://d.com/\nc.com,URL2,",
        "pageUrl|referrer\nURL1|http://c.com/\nURL2|",
        "Adresse,Typ\nURL1,html\nURL2,pdf",
        "Site,Where\nAcme,URL1\nOther,URL2",
        "Address,Website\n1 High Street,URL1\n2 Low Road,URL2",
        "file,where\nreport.pdf,URL1\na.com,URL2",
        ",where\n0,URL1\n1,URL2",
        "Our sites,,\nMade in May, by hand\n\nuri,type,size\nURL1,html,1\nURL2,pdf,2",
        "uri,type\nURL1,html\nuri,type\nURL2,pdf",
        "Our pages, sorted\nStart URL\nURL1\nURL2",
        "URL1,html\nURL2,pdf",
        "URL1,200,text/html\nURL2,404,text/plain",
        "URL1;1/2/2024\nURL2;3/4/2024",
        "URL1,Home\nURL2,About us",
        "URL1,\nURL2,",
    ] {
        let text = file.replace("URL1", "http://a.com/1").replace("URL2", "http://a.com/?p=2");
        assert_eq!(seeds(text.as_bytes()), ["http://a.com/1", "http://a.com/?p=2"], "{file}");
    }
}

#[test]
fn urls_with_commas_stay_whole() {
    for urls in [
        "http://a.com/1,html",
        "http://a.com/a,b http://a.com/c http://a.com/d,e",
        "http://a.com/?at=1,2 http://a.com/?at=3,-4",
        "http://a.com/?tags=a,b http://a.com/?tags=c,d",
        "http://a.com/@52.5,13.4,12z http://a.com/@48.1,11.5,9z",
        "http://a.com/0,1518,00.html http://a.com/0,1519,00.html",
        "http://a.com/Paris,_Texas http://a.com/Rome,_Ohio",
        "http://a.com/w_1,h_2/a http://a.com/w_3,h_4/b",
        "http://a.com/a;v=1 http://a.com/b;v=2",
    ] {
        let urls: Vec<&str> = urls.split(' ').collect();
        assert_eq!(seeds(urls.join("\n").as_bytes()), urls);
    }
    let urls = ["http://a.com/a,b", "http://a.com/c,d"];
    assert_eq!(seeds(format!("url\n{}", urls.join("\n")).as_bytes()), urls);
    assert_eq!(seeds(format!("\"{}\"", urls.join("\"\n\"")).as_bytes()), urls);
    let table = b"url,note\nhttp://a.com/?at=1,2,a map\nhttp://a.com/b,one, two";
    assert_eq!(seeds(table), ["http://a.com/?at=1,2", "http://a.com/b"]);
}

#[test]
fn a_table_that_could_be_a_list_is_pointed_out() {
    assert!(SeedFile::from_text("http://a.com/1,html\nhttp://a.com/2,pdf").doubt.is_some());
    assert_eq!(SeedFile::from_text("uri,type\nhttp://a.com/1,html\nhttp://a.com/2,pdf").doubt, None);
    assert_eq!(SeedFile::from_text("1,a.com\n2,b.com").doubt, None);
}

#[test]
fn a_bad_priority_keeps_its_seed() {
    for (text, line) in [
        ("url,priority\na.com,0.5\nb.com,n/a", 3),
        ("Priority;Wo\n0,5;a.com\n7;b.com", 3),
        ("url,priority\na.com,0.5\nb.com,NaN", 3),
        ("a.com 0.5\nb.com high", 2),
        ("a.com,0.5\nb.com,1.5", 2),
    ] {
        let file = SeedFile::from_text(text);
        assert_eq!(file.seeds.iter().map(Seed::to_string).collect::<Vec<_>>(), ["a.com/\t0.5", "b.com/"], "{text}");
        assert_eq!(file.bad_priorities.iter().map(|line| line.number).collect::<Vec<_>>(), [line], "{text}");
        assert_eq!(file.bad_lines, [], "{text}");
    }
}

#[test]
fn a_bad_first_row_is_no_heading() {
    for text in ["1,not a url\n2,a.com", "example com,spam\na.com,ads", "Sites, to crawl\na.com"] {
        let file = SeedFile::from_text(text);
        assert_eq!((file.seeds.len(), file.bad_lines.len()), (1, 1), "{text}");
    }
}
