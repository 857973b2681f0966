//! The records that follow from visits: politeness's parts of the job's rows.

use seine_model::row::Part;

use crate::outcome_policy::VisitDecision;

pub fn row_parts(decisions: &[&VisitDecision]) -> Vec<Part> {
    let mut parts = Vec::new();
    for verdict in decisions.iter().flat_map(|decision| &decision.verdicts) {
        parts.push(Part::Verdict(Box::new(verdict.clone())));
    }
    for probe in decisions.iter().flat_map(|decision| &decision.probes) {
        parts.push(Part::Probe(probe.clone()));
    }
    for request in decisions.iter().flat_map(|decision| &decision.other_requests) {
        parts.push(Part::Request(request.clone()));
    }
    parts
}
