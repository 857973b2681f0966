//! What a response's headers and meta tags say that it must not be used for.

use seine_model::message::Page;
use seine_model::row::{OptOut, ParseResult};
use seine_rules::usage_signals;

use crate::directives::RobotsDirectives;

/// `tdm_in_meta` is the content of the page's meta tag `tdm-reservation`, which goes before the header.
pub fn note(page: &Page, robots: RobotsDirectives, tdm_in_meta: Option<&str>, result: &mut ParseResult) {
    let tdm_reservation = tdm_in_meta.or_else(|| page.header_texts("tdm-reservation").last()).map(str::trim);
    result.grants_mining = tdm_reservation == Some("0");
    let mut signals = vec![];
    for name in usage_signals::NAMES {
        signals.extend(page.header_texts(name).flat_map(|list| usage_signals::read(name, list)));
    }
    let directives = [
        (OptOut::NoAi, robots.noai),
        (OptOut::NoImageAi, robots.noimageai),
        (OptOut::TdmReservation, tdm_reservation == Some("1")),
    ];
    let refused = directives.into_iter().chain(signals).filter(|(_, is_refused)| *is_refused);
    result.opt_outs = OptOut::sorted(refused.map(|(opt_out, _)| opt_out).collect());
}
