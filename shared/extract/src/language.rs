//! The language of a text, by the `whatlang` crate.

/// Taken from three places, since a page may begin with code or with a notice in another language.
const PIECE_BYTES: usize = 400;
const LEAST_BYTES: usize = 30;
/// Below this, `whatlang` is often wrong on short text and on lists of names.
const LEAST_CONFIDENCE: f64 = 0.25;

/// Each language's code in ISO 639-3, as `whatlang` gives it, and in ISO 639-1, as pages and datasets have it.
const CODES: &str = "afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de \
    ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja \
    kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:nb ori:or pan:pa \
    pes:fa pol:pl por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th \
    tuk:tk tur:tr ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu";

/// `None` if the text is too short or too mixed to tell.
pub fn detect(text: &str) -> Option<&'static str> {
    if text.len() < LEAST_BYTES {
        return None;
    }
    let found = whatlang::detect(&sample(text)).filter(|found| found.confidence() >= LEAST_CONFIDENCE)?;
    short_code(found.lang())
}

fn short_code(language: whatlang::Lang) -> Option<&'static str> {
    CODES.split(' ').find_map(|pair| pair.strip_prefix(language.code())?.strip_prefix(':'))
}

/// Long lines are sentences, where short ones are mostly code, names and numbers.
fn sample(text: &str) -> String {
    const SENTENCE_BYTES: usize = 80;
    let sentences = text.lines().filter(|line| line.len() >= SENTENCE_BYTES).collect::<Vec<_>>().join(" ");
    let text = if sentences.len() >= PIECE_BYTES { &sentences } else { text };
    let stride = text.len().div_ceil(3).max(PIECE_BYTES);
    let piece = |start: usize| &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + PIECE_BYTES)];
    [0, stride, 2 * stride].map(piece).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_a_short_code() {
        for language in whatlang::Lang::all() {
            assert_eq!(short_code(*language).map(str::len), Some(2), "{language}");
        }
    }
}
