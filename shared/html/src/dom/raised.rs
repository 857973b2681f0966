//! What the text of a `sup` means, which is lost if it is simply put on the line.

/// What is raised for its looks.
const ORDINALS_AND_MARKS: [&str; 11] = ["st", "nd", "rd", "th", "er", "re", "ème", "TM", "SM", "º", "ª"];
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

#[derive(PartialEq)]
pub enum Raised {
    /// It reads the same on the line.
    Plain,
    Cents,
    Exponent,
}

impl Raised {
    /// `before` is the text that it follows.
    pub fn of(text: &str, before: &str) -> Self {
        const MAX_PRICE_BYTES: usize = 16;
        let follows_number = before.ends_with(|letter: char| letter.is_ascii_digit());
        let is_sign = !text.contains(char::is_alphanumeric) && !matches!(text, "+" | "-" | "−");
        if ORDINALS_AND_MARKS.contains(&text) || (text == "e" && follows_number) || is_sign || text.starts_with('[') {
            return Self::Plain;
        }
        let end = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_PRICE_BYTES))..];
        let unit = end.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
        let has_two_digits = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_digit());
        if has_two_digits && follows_number && unit.trim_end().ends_with(CURRENCIES) {
            Self::Cents
        } else {
            Self::Exponent
        }
    }
}
