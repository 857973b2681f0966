//! Finding a page's login form, and what a browser would send with it.

use std::collections::BTreeMap;

use seine_model::url::{self, Url};

use crate::codings;
use crate::resolve::Resolver;
use crate::scan::{StreamedTag, Tag};
use crate::sniff::Html;
use seine_html::markup::{HtmlToken, Markup};

/// A login page is read this far.
const MAX_PAGE_BYTES: usize = 4 << 20;
const MAX_FORMS: usize = 100;
const MAX_FIELDS: usize = 1000;

pub struct LoginForm {
    /// `None` if it is no HTTP or HTTPS URL.
    pub action: Option<Url>,
    fields: Vec<Field>,
    has_password: bool,
}

struct Field {
    name: String,
    /// `None` if a browser would send nothing for it, as for a box without a tick.
    value: Option<String>,
    /// A person types into it.
    is_visible: bool,
}

/// A response as it came.
pub struct FormPage<'a> {
    pub url: &'a Url,
    pub content_type: Option<&'a str>,
    pub content_encoding: Option<&'a str>,
    pub payload: &'a [u8],
}

#[derive(Default)]
struct WrittenForm {
    action: Option<String>,
    fields: Vec<Field>,
    has_password: bool,
    has_button: bool,
}

impl LoginForm {
    /// The form that has most of the `given` fields. Of equal ones, the first that asks for a password.
    pub fn find(page: &FormPage, given: &BTreeMap<String, String>) -> Option<Self> {
        let codings = page.content_encoding.unwrap_or_default().split(',');
        let html = Html::of(codings::undo(page.payload, codings, MAX_PAGE_BYTES).ok()?, page.content_type)?;
        let (forms, base) = written_forms(&html.text());
        let fit = |form: &WrittenForm| {
            (
                given.keys().filter(|name| form.fields.iter().any(|field| field.name == **name)).count(),
                form.has_password,
            )
        };
        let form = forms.into_iter().rev().max_by_key(fit).filter(|form| fit(form) > (0, false))?;
        let action = match form.action.filter(|action| !action.trim().is_empty()) {
            Some(action) => {
                let resolver = Resolver::new(page.url.clone(), base.as_deref(), html.page_encoding);
                resolver.resolve(&action).as_deref().and_then(url::parse)
            }
            None => Some(page.url.clone()),
        };
        Some(Self { action, fields: form.fields, has_password: form.has_password })
    }

    /// Whether it is the very form that `given` is for. One that changes a password or adds a user has other fields.
    pub fn asks_again_for(&self, given: &BTreeMap<String, String>) -> bool {
        self.has_password && self.lacks(given).is_none()
    }

    /// One of the `given` names that it does not have.
    pub fn lacks<'a>(&self, given: &'a BTreeMap<String, String>) -> Option<&'a str> {
        given.keys().map(String::as_str).find(|name| self.fields.iter().all(|field| field.name != *name))
    }

    pub fn visible_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|field| field.is_visible).map(|field| field.name.as_str())
    }

    /// As `application/x-www-form-urlencoded`.
    pub fn body(&self, given: &BTreeMap<String, String>) -> String {
        let own = self.fields.iter().filter(|field| !given.contains_key(&field.name));
        let own = own.filter_map(|field| Some((&field.name, field.value.as_ref()?)));
        ::url::form_urlencoded::Serializer::new(String::new()).extend_pairs(own.chain(given)).finish()
    }
}

/// Also gives the page's `<base>`.
fn written_forms(html: &str) -> (Vec<WrittenForm>, Option<String>) {
    let mut forms: Vec<WrittenForm> = Vec::new();
    let mut base = None;
    let mut is_in_form = false;
    for token in Markup::new(html.as_bytes()) {
        match token {
            HtmlToken::Start(tag) => {
                let tag = StreamedTag { tag: &tag, encoding: encoding_rs::UTF_8 };
                match (tag.name(), forms.last_mut()) {
                    (b"base", _) => base = base.or_else(|| tag.get("href")),
                    (b"input" | b"button", Some(form)) if is_in_form => form.add_control(&tag),
                    // Browsers ignore a form within a form.
                    (b"form", _) if !is_in_form => {
                        if forms.len() == MAX_FORMS {
                            break;
                        }
                        forms.push(WrittenForm { action: tag.get("action"), ..WrittenForm::default() });
                        is_in_form = true;
                    }
                    _ => {}
                }
            }
            HtmlToken::End(name) if *name == *b"form" => is_in_form = false,
            _ => {}
        }
    }
    (forms, base)
}

impl WrittenForm {
    fn add_control(&mut self, tag: &impl Tag) {
        let usual_type = if tag.name() == b"button" { "submit" } else { "text" };
        let kind = tag.get("type").map_or(usual_type.to_owned(), |kind| kind.trim().to_ascii_lowercase());
        let value = tag.get("value");
        let (value, is_visible) = match kind.as_str() {
            "reset" | "button" | "file" | "image" => return,
            // Pressing Enter sends the first button, and some sites look for its name.
            "submit" if std::mem::replace(&mut self.has_button, true) => (None, false),
            "submit" | "hidden" => (Some(value.unwrap_or_default()), false),
            "checkbox" | "radio" => (tag.get("checked").map(|_| value.unwrap_or_else(|| "on".to_owned())), true),
            _ => (Some(value.unwrap_or_default()), true),
        };
        self.has_password |= kind == "password";
        if let Some(name) = tag.get("name").filter(|_| self.fields.len() < MAX_FIELDS) {
            self.fields.push(Field { name, value: value.filter(|_| tag.get("disabled").is_none()), is_visible });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(html: &str, given: &BTreeMap<String, String>) -> Option<LoginForm> {
        let url = url::parse("http://a.com/account/login?next=/").unwrap();
        let page =
            FormPage { url: &url, content_type: Some("text/html"), content_encoding: None, payload: html.as_bytes() };
        LoginForm::find(&page, given)
    }

    #[test]
    fn the_form_is_sent_as_a_browser_would_send_it() {
        let given = BTreeMap::from([("user".to_owned(), "a b".to_owned()), ("pass".to_owned(), "&é".to_owned())]);
        let html = "<form action=/search><input name=q></form><input name=outside value=1>\
            <form action=check><input type=hidden name=token value='x&amp;y'><input name=user value=old>\
            <input type=PASSWORD name=pass><input type=checkbox name=keep><input type=checkbox name=agree checked>\
            <input name=off disabled><button name=go value=1></button><input type=submit name=cancel></form>";
        let form = find(html, &given).unwrap();
        assert_eq!(form.body(&given), "token=x%26y&agree=on&go=1&pass=%26%C3%A9&user=a+b");
        assert_eq!(form.action.as_ref().unwrap().as_str(), "http://a.com/account/check");
        assert!(form.asks_again_for(&given));

        let other = find("<form><input name=user><input type=password name=new_pass></form>", &given).unwrap();
        assert_eq!((other.asks_again_for(&given), other.lacks(&given)), (false, Some("pass")));
        assert_eq!(other.action.unwrap().as_str(), "http://a.com/account/login?next=/");
        assert!(find("<form><input name=q></form>", &given).is_none());
    }
}
