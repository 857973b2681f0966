//! From a job's counters to its warnings. A sound crawl has none, so what every site has a little of must not warn.

use seine_model::job::{Counts, DropReason, Example, Finding, Findings, JobOptions, MissedBy, Warning, WarningCode};
use seine_model::url;

/// Every site has a few dead links and forbidden pages. They warn when they are one in this many of its URLs.
const NOTABLE_ONE_IN: u64 = 20;
/// robots.txt forbids pages on purpose, so it takes more of those.
const FORBIDDEN_ONE_IN: u64 = 10;
/// A single one warns only on a site of this few URLs.
const TINY_SITE: u64 = 5;
/// Fewer pages that redirect to nothing new are aliases, such as `/latest`.
const LEAST_SENT_AWAY: u64 = 3;

pub const START_A_RENDERER: &str = "Start `seine-renderer`, as with `docker compose --profile render up -d`, or \
    look in its log for why it does not stay running";

/// The gravest comes first.
pub fn of_job(options: &JobOptions, counts: &Counts, findings: &Findings) -> Vec<Warning> {
    let job = CountedJob { options, counts, findings };
    let warnings = [
        job.logged_out(),
        job.no_renderer(),
        job.seed_error(),
        job.login_required(),
        job.redirects(),
        job.bot_wall(),
        job.robots(),
        job.nofollow(),
        job.needs_javascript(),
        job.render_failed(),
        job.render_incomplete(),
        job.failed(),
        job.http_errors(),
        job.trap(),
        job.max_depth(),
        job.truncated(),
        job.no_text(),
        job.tdmrep_unread(),
        job.no_cache_header(),
        job.audit_failed(),
    ];
    warnings.into_iter().flatten().collect()
}

/// Pages that the site has given, or has said are unchanged.
pub fn pages_with_content(counts: &Counts, findings: &Findings) -> u64 {
    counts.pages.saturating_sub(findings.count(Finding::NoContent))
}

struct CountedJob<'a> {
    options: &'a JobOptions,
    counts: &'a Counts,
    findings: &'a Findings,
}

/// What a warning is about.
struct Evidence {
    count: u64,
    example: Example,
}

impl CountedJob<'_> {
    fn seed_error(&self) -> Option<Warning> {
        Some(self.any(Finding::SeedError)?.warning(
            WarningCode::SeedError,
            ["seed gave no page", "seeds gave no page"],
            "Open the URL in a browser. If it is mistyped or has moved, crawl the address that works.",
        ))
    }

    fn logged_out(&self) -> Option<Warning> {
        Some(self.any(Finding::LoggedOut)?.warning(
            WarningCode::LoggedOut,
            ["URL was not fetched for lack of a session", "URLs were not fetched for lack of a session"],
            "The job has stopped there. `seine jobs retry` fetches the rest: give it the right --login-field, --user \
             or --header, or a fresh --cookie-file.",
        ))
    }

    fn login_required(&self) -> Option<Warning> {
        let advice = if self.options.has_credentials() {
            "The site has not taken the job's credentials there. Check the name and the password, or that the cookies \
             are fresh. They go only to the seeds' origins, so give each origin that needs them as a seed."
        } else {
            "Give credentials with --user, --login-url and --login-field, --cookie-file, or --header. They go only to \
             the seeds' origins, so give each origin that needs them as a seed."
        };
        Some(self.any_or_many(Finding::LoginRequired, Finding::SentToLogin, NOTABLE_ONE_IN)?.warning(
            WarningCode::LoginRequired,
            ["URL needs a login", "URLs need a login"],
            advice,
        ))
    }

    /// A gate that stays shut has any name, but it shows as many redirects that lead to no new page.
    fn redirects(&self) -> Option<Warning> {
        let in_vain = self.findings.count(Finding::SentAway).saturating_sub(self.findings.count(Finding::Arrived));
        let are_many = in_vain >= LEAST_SENT_AWAY && 2 * in_vain >= pages_with_content(self.counts, self.findings);
        let evidence = match self.any(Finding::SentAway) {
            Some(evidence) if are_many && self.login_required().is_none() => Evidence { count: in_vain, ..evidence },
            _ => self.any(Finding::SeedAtGate)?,
        };
        Some(evidence.warning(
            WarningCode::Redirects,
            ["page redirects away from its content", "pages redirect away from their content"],
            "`seine report redirects` shows where to. If a browser must consent or log in there, give its cookies with \
             --cookie-file or --header 'Cookie: …'.",
        ))
    }

    fn bot_wall(&self) -> Option<Warning> {
        if let Some(evidence) = self.any(Finding::BotWall) {
            let url = url::parse(&evidence.example.url);
            let domain = url.as_ref().map_or("DOMAIN", url::domain);
            let advice = format!(
                "Ask the site's owner to let Seine in; --contact tells them who you are. If the domain is blocked, \
                 lift that with `seine frontier unblock {domain}`, and crawl --again."
            );
            let what = ["URL is behind a bot wall", "URLs are behind a bot wall"];
            return Some(evidence.warning(WarningCode::BotWall, what, &advice));
        }
        if pages_with_content(self.counts, self.findings) > 0 {
            return None;
        }
        Some(self.any(Finding::BareRefusal)?.warning(
            WarningCode::BotWall,
            ["seed may be behind a bot wall", "seeds may be behind a bot wall"],
            "If a browser gets the page, ask the site's owner to let Seine in; --contact tells them who you are. Then \
             crawl --again. No domain was blocked, so `seine frontier unblock` is not needed.",
        ))
    }

    fn robots(&self) -> Option<Warning> {
        let advice = if self.options.robots_tokens.is_empty() {
            "If the site is yours, add --ignore-robots. Or give `User-agent: seine` an `Allow: /` in its robots.txt, \
             and crawl --again."
        } else {
            "The job also obeys the rules for its --robots-tokens. Each row's reason names the line that decided."
        };
        Some(self.any_or_many(Finding::ShutOut, Finding::Forbidden, FORBIDDEN_ONE_IN)?.warning(
            WarningCode::Robots,
            ["URL is refused by robots.txt", "URLs are refused by robots.txt"],
            advice,
        ))
    }

    fn nofollow(&self) -> Option<Warning> {
        let link = self.missed(MissedBy::Nofollow, &[DropReason::Nofollow])?;
        // The page is what its owner must look at.
        let detail = Some(format!("it links to {}", link.example.url));
        let example = Example { url: link.example.source_url?, source_url: None, detail };
        Some(Evidence { count: link.count, example }.warning(
            WarningCode::Nofollow,
            ["link is on a page that says nofollow", "links are on pages that say nofollow"],
            "If the site is yours, add --ignore-nofollow.",
        ))
    }

    fn needs_javascript(&self) -> Option<Warning> {
        let advice = if self.options.renders() {
            "`seine why` says whether the page was rendered. If it was, open it in a browser: it may need a click, a \
             frame, a WebSocket or a service worker, and Seine gives it none of those."
        } else {
            "Crawl with --render auto, which runs the scripts of such pages in Chromium."
        };
        Some(self.any(Finding::NeedsJavascript)?.warning(
            WarningCode::NeedsJavascript,
            ["page is empty until a script runs", "pages are empty until a script runs"],
            advice,
        ))
    }

    fn no_renderer(&self) -> Option<Warning> {
        let evidence = self.any(Finding::NoRenderer)?;
        let advice = format!("{START_A_RENDERER}. Then `seine jobs retry` goes on from here.");
        Some(Warning {
            message: "The job has stopped, since no renderer is running.".to_owned(),
            ..evidence.warning(WarningCode::NoRenderer, ["", ""], &advice)
        })
    }

    fn render_failed(&self) -> Option<Warning> {
        Some(self.any(Finding::RenderFailed)?.warning(
            WarningCode::RenderFailed,
            ["page could not be rendered", "pages could not be rendered"],
            "Their rows have what the plain HTML holds. For heavy pages, raise the setting renderer.timeout or \
             renderer.max_memory. `seine jobs retry` tries them again.",
        ))
    }

    fn tdmrep_unread(&self) -> Option<Warning> {
        Some(self.any(Finding::TdmrepUnread)?.warning(
            WarningCode::TdmrepUnread,
            ["site's TDMRep file could not be read", "sites' TDMRep files could not be read"],
            "The `opt_outs` of its pages lack what that file says. Open it in a browser before you use them in a dataset.",
        ))
    }

    fn render_incomplete(&self) -> Option<Warning> {
        Some(self.any(Finding::RenderIncomplete)?.warning(
            WarningCode::RenderIncomplete,
            ["page may be rendered only in part", "pages may be rendered only in part"],
            "Each row's reason says why, and `seine why` tells what became of a request that it names. Mend that, and \
             run `seine jobs retry`. docs/limits.md lists the renderer's limits.",
        ))
    }

    fn audit_failed(&self) -> Option<Warning> {
        Some(self.any(Finding::AuditFailed)?.warning(
            WarningCode::AuditFailed,
            ["audit gave no report", "audits gave no report"],
            "The crawl itself is not affected, and `seine report audits` has any others. When the cause is mended, \
             crawl --again.",
        ))
    }

    fn failed(&self) -> Option<Warning> {
        Some(self.any(Finding::Failed)?.warning(
            WarningCode::Failed,
            ["URL gave no response", "URLs gave no response"],
            "`seine report broken` lists them. When the cause is mended, `seine jobs retry` fetches them and what \
             they lead to.",
        ))
    }

    fn http_errors(&self) -> Option<Warning> {
        Some(self.any_or_many(Finding::HttpError, Finding::NotFound, NOTABLE_ONE_IN)?.warning(
            WarningCode::HttpErrors,
            ["URL answered with an error", "URLs answered with an error"],
            "`seine report broken` lists them, with the pages that link to them. After a 429 or a 5xx, `seine jobs \
             retry` asks for them again.",
        ))
    }

    fn trap(&self) -> Option<Warning> {
        Some(self.missed(MissedBy::Trap, &DropReason::TRAPS)?.warning(
            WarningCode::Trap,
            ["link looks like part of a trap", "links look like parts of a trap"],
            "If those are real pages, `seine replay links --trap-limit 0` fetches them. If not, --exclude keeps the \
             next crawl out of there.",
        ))
    }

    fn max_depth(&self) -> Option<Warning> {
        let evidence = self.missed(MissedBy::MaxDepth, &[DropReason::MaxDepth])?;
        let deeper = self.options.max_depth.saturating_mul(10);
        Some(evidence.warning(
            WarningCode::MaxDepth,
            ["link is beyond the depth limit", "links are beyond the depth limit"],
            &format!("`seine replay links --max-depth {deeper}` goes on from there."),
        ))
    }

    fn truncated(&self) -> Option<Warning> {
        Some(self.any(Finding::Truncated)?.warning(
            WarningCode::Truncated,
            ["response was not read whole", "responses were not read whole"],
            "`seine why URL` says where it was cut. For a large file, crawl --again with a higher limit, such as \
             --max-body 4GiB, which takes the place of fetcher.max_body. For a slow one, raise the setting \
             fetcher.timeout. docs/limits.md lists the other limits.",
        ))
    }

    fn no_text(&self) -> Option<Warning> {
        let evidence = self.any(Finding::NoText).filter(|evidence| self.is_notable(evidence.count, NOTABLE_ONE_IN))?;
        Some(evidence.warning(
            WarningCode::NoText,
            ["page has no text to extract", "pages have no text to extract"],
            "If it is HTML, try `seine replay pages` with --extract-mode all, or with a --select that fits the page. The \
             archive has the whole response, whatever --extract found in it.",
        ))
    }

    fn no_cache_header(&self) -> Option<Warning> {
        let pages = pages_with_content(self.counts, self.findings);
        let evidence = self.any(Finding::NoCacheHeader).filter(|evidence| evidence.count >= pages)?;
        Some(evidence.warning(
            WarningCode::NoCacheHeader,
            ["page had no header from a cache", "pages had no header from a cache"],
            "Each was requested once, so --warm-cache cannot tell whether that warmed anything. Have the cache send a \
             header such as X-Cache-Status.",
        ))
    }

    fn any(&self, finding: Finding) -> Option<Evidence> {
        let count = self.findings.count(finding);
        let example = self.findings.examples.get(&finding).filter(|_| count > 0)?;
        Some(Evidence { count, example: example.clone() })
    }

    /// Both findings together, if there is one that is `grave` or a notable share that are `common`.
    fn any_or_many(&self, grave: Finding, common: Finding, one_in: u64) -> Option<Evidence> {
        let count = self.findings.count(grave) + self.findings.count(common);
        let evidence = self.any(grave).or_else(|| self.any(common).filter(|_| self.is_notable(count, one_in)))?;
        Some(Evidence { count, ..evidence })
    }

    fn is_notable(&self, count: u64, one_in: u64) -> bool {
        let one_in = if count == 1 { TINY_SITE } else { one_in };
        count.saturating_mul(one_in) >= self.counts.done()
    }

    fn missed(&self, by: MissedBy, reasons: &[DropReason]) -> Option<Evidence> {
        let example = self.findings.missed.get(&by)?.clone();
        let count = reasons.iter().filter_map(|reason| self.counts.dropped.get(&reason.to_string())).sum();
        Some(Evidence { count, example }).filter(|_| count > 0)
    }
}

impl Evidence {
    /// `what` follows the count, in the singular and in the plural.
    fn warning(self, code: WarningCode, what: [&str; 2], advice: &str) -> Warning {
        let [one, many] = what;
        let count = self.count;
        let message = format!("{count} {}.", if count == 1 { one } else { many });
        Warning { code, count, url: self.example.url, detail: self.example.detail, message, advice: advice.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(pages: u64, found: &[(Finding, u64)]) -> Vec<String> {
        let counts = Counts { fetched: pages, pages, ..Counts::default() };
        let examples = found.iter().map(|(finding, _)| (*finding, Example::default())).collect();
        let findings = Findings { counts: found.iter().copied().collect(), examples, ..Findings::default() };
        let warnings = of_job(&JobOptions::default(), &counts, &findings);
        warnings.iter().map(|warning| format!("{} {}", warning.code, warning.count)).collect()
    }

    #[test]
    fn what_every_site_has_a_little_of_warns_only_when_there_is_much() {
        let common =
            [(Finding::NotFound, 5), (Finding::Forbidden, 10), (Finding::SentToLogin, 5), (Finding::NoText, 5)];
        assert_eq!(codes(101, &common), [""; 0]);
        assert_eq!(codes(100, &common), ["login_required 5", "robots 10", "http_errors 5", "no_text 5"]);
        assert_eq!(codes(6, &[(Finding::NotFound, 1)]), [""; 0]);
        assert_eq!(codes(5, &[(Finding::NotFound, 1)]), ["http_errors 1"]);
        assert_eq!(codes(1000, &[(Finding::NotFound, 5), (Finding::HttpError, 1)]), ["http_errors 6"]);
    }

    #[test]
    fn redirects_warn_when_many_lead_to_nothing_new() {
        let sent_away = |arrived| [(Finding::SentAway, 8), (Finding::NoContent, 8), (Finding::Arrived, arrived)];
        assert_eq!(codes(10, &sent_away(1)), ["redirects 7"]);
        assert_eq!(codes(17, &sent_away(8)), [""; 0]);
        assert_eq!(codes(100, &sent_away(1)), [""; 0]);
    }

    #[test]
    fn a_bare_refusal_is_taken_for_a_wall_only_if_nothing_else_has_answered() {
        let refused = [(Finding::BareRefusal, 1), (Finding::NoContent, 1)];
        assert_eq!(codes(1, &refused), ["bot_wall 1"]);
        assert_eq!(codes(2, &refused), [""; 0]);
    }
}
