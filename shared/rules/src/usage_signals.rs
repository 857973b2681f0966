//! `Content-Signal` and `Content-Usage`, which are written alike in a header and in robots.txt.

use seine_model::row::OptOut;

pub const NAMES: [&str; 2] = ["content-signal", "content-usage"];

/// Each use that a list such as `search=yes, ai-train=no` speaks of, and whether it is refused.
pub fn read(name: &str, list: &str) -> Vec<(OptOut, bool)> {
    let is_signal = name.eq_ignore_ascii_case(NAMES[0]);
    let mut signals = Vec::new();
    for item in list.to_ascii_lowercase().split([',', ';']) {
        let Some((purpose, answer)) = item.split_once('=') else { continue };
        let is_refused = match answer.trim().trim_matches('"') {
            "no" | "n" => true,
            "yes" | "y" => false,
            _ => continue,
        };
        let opt_outs: &[OptOut] = match (is_signal, purpose.trim()) {
            (true, "ai-train") => &[OptOut::SignalAiTrain],
            (true, "ai-input") => &[OptOut::SignalAiInput],
            (true, "search") => &[OptOut::SignalSearch],
            (false, "train-ai" | "train-genai") => &[OptOut::UsageAiTrain],
            (false, "ai-use" | "ai-output") => &[OptOut::UsageAiInput],
            (false, "search") => &[OptOut::UsageSearch],
            // These are general, and what the list says of a single use goes before them.
            (false, "bots" | "all" | "tdm" | "ai") => {
                let general = [OptOut::UsageAiTrain, OptOut::UsageAiInput].map(|opt_out| (opt_out, is_refused));
                signals.splice(..0, general);
                continue;
            }
            _ => &[],
        };
        signals.extend(opt_outs.iter().map(|&opt_out| (opt_out, is_refused)));
    }
    // The last word on each use holds.
    signals.reverse();
    signals.sort_by_key(|(opt_out, _)| *opt_out);
    signals.dedup_by_key(|(opt_out, _)| *opt_out);
    signals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_list_refuses() {
        use OptOut::*;
        for (name, list, refused) in [
            ("Content-Signal", "search=yes, AI-Train = no", &[SignalAiTrain][..]),
            ("content-signal", "search=no,ai-input=no, ai-train=maybe", &[SignalAiInput, SignalSearch]),
            ("content-usage", "train-ai=n", &[UsageAiTrain]),
            ("content-usage", "train-ai=y, bots=n", &[UsageAiInput]),
            ("content-usage", "ai-train=n, train-ai", &[]),
        ] {
            let found: Vec<_> = read(name, list).into_iter().filter(|signal| signal.1).map(|signal| signal.0).collect();
            assert_eq!(found, refused, "{list}");
        }
    }
}
