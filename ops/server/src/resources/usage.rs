//! `/v1/usage`.

use axum::extract::Query;
use axum::{Extension, Json};
use jiff::Timestamp;
use seine_control::Control;
use seine_model::job::account_of;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::problem::{Problem, Result};

/// Redis keeps each day a little longer.
const MAX_DAYS_AGO: u32 = 31;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_usage))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    owner: Option<String>,
    #[serde(default)]
    #[param(maximum = 31)]
    days_ago: u32,
}

#[derive(Serialize, ToSchema)]
struct Usage {
    #[schema(format = Date)]
    day: String,
    #[schema(value_type = String, format = DateTime)]
    resets_at: Timestamp,
    /// Those that requested a page, or have a quota of their own.
    owners: Vec<OwnerUsage>,
}

#[derive(Serialize, ToSchema)]
struct OwnerUsage {
    /// In lower case. Null for the jobs that have none.
    owner: Option<String>,
    pages: u64,
    quota: Option<u64>,
    remaining: Option<u64>,
}

/// Show the pages that each owner has requested in one UTC day
///
/// An owner's token is shown only that owner.
#[utoipa::path(get, path = "/v1/usage", tag = "pipeline", params(UsageQuery), responses(
    (status = 200, description = "The day.", body = Usage),
))]
async fn get_usage(Extension(control): Extension<Control>, Query(query): Query<UsageQuery>) -> Result<Json<Usage>> {
    if query.days_ago > MAX_DAYS_AGO {
        return Err(Problem::bad_input(format!("`days_ago` must be at most {MAX_DAYS_AGO}")));
    }
    let mut day = control.frontier.usage(query.days_ago).await?;
    let quotas = &control.settings.quota;
    let own = control.access().account();
    let wanted = query.owner.as_deref().or(own).map(account_of);
    for account in quotas.owners.keys().chain(&wanted) {
        day.owners.entry(account.to_lowercase()).or_default();
    }
    day.owners.retain(|account, _| wanted.as_ref().is_none_or(|wanted| wanted == account));
    day.owners.retain(|account, _| own.is_none_or(|own| own == account));
    let mut owners = Vec::new();
    for (account, pages) in day.owners {
        let quota = quotas.of(&account);
        let owner = if account.is_empty() { None } else { Some(account) };
        owners.push(OwnerUsage { owner, pages, quota, remaining: quota.map(|quota| quota.saturating_sub(pages)) });
    }
    Ok(Json(Usage { day: day.from.strftime("%F").to_string(), resets_at: day.until, owners }))
}
