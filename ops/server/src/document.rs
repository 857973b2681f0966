//! The OpenAPI document: what the resources say of themselves, and what all routes share.

use std::collections::HashMap;

use axum::http::Method;
use seine_model::job::Event;
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, HeaderBuilder, ObjectBuilder, OpenApi, Ref, RefOr, ResponseBuilder, Type};

use crate::idempotency;
use crate::problem::{self, Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Seine", description = "Runs and inspects crawls. Errors are RFC 9457 problems."),
    components(schemas(Problem, Event)),
    security(("token" = []))
)]
struct Base;

pub struct Document {
    pub openapi: OpenApi,
    routes: HashMap<(Method, String), RouteInputs>,
}

/// What a route takes besides its path.
pub struct RouteInputs {
    pub query: Vec<String>,
    pub body: bool,
}

impl Document {
    pub fn complete(resources: OpenApi) -> Self {
        let mut openapi = Base::openapi().merge_from(resources);
        let mut routes = HashMap::new();
        openapi.info.license = None;
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        openapi.components.get_or_insert_default().add_security_scheme("token", bearer);
        for (path, item) in &mut openapi.paths.paths {
            let operations = [
                (Method::GET, &mut item.get),
                (Method::POST, &mut item.post),
                (Method::PUT, &mut item.put),
                (Method::PATCH, &mut item.patch),
                (Method::DELETE, &mut item.delete),
            ];
            for (method, operation) in operations {
                let Some(operation) = operation else { continue };
                add_what_is_shared(operation, &method, path);
                routes.insert((method, path.clone()), RouteInputs::of(operation));
            }
        }
        Self { openapi, routes }
    }

    pub fn inputs(&self, method: &Method, route: &str) -> Option<&RouteInputs> {
        self.routes.get(&(method.clone(), route.to_owned()))
    }
}

impl RouteInputs {
    fn of(operation: &Operation) -> Self {
        let query = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
            RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name.clone()),
            _ => None,
        });
        Self { query: query.collect(), body: operation.request_body.is_some() }
    }
}

fn add_what_is_shared(operation: &mut Operation, method: &Method, path: &str) {
    let mut problems = vec![
        ("400", "A field or parameter is unknown, or its value is wrong."),
        ("401", "The token is missing or wrong."),
        ("403", "The token may only read, or the route is the operator's."),
        ("413", "The body is larger than `server.max_body`."),
        ("429", "This token's requests come faster than `server.rate`."),
        ("503", "NATS, Redis or the archive does not answer."),
    ];
    if path.contains('{') {
        problems.push(("404", "There is no such thing."));
    }
    if !method.is_safe() {
        problems.push(("409", "The state forbids it, or the same `Idempotency-Key` is still under way."));
    }
    if method == Method::POST {
        problems.push(("422", "The `Idempotency-Key` was used for another request."));
    }
    for (status, meaning) in problems {
        let content = Content::new(Some(Ref::from_schema_name("ProblemDetails")));
        let mut response = ResponseBuilder::new().description(meaning).content(problem::MEDIA_TYPE, content);
        if status == "429" {
            let seconds = HeaderBuilder::new().schema(Some(ObjectBuilder::new().schema_type(Type::Integer)));
            response = response.header("Retry-After", seconds.description(Some("In seconds.")).build());
        }
        operation.responses.responses.entry(status.to_owned()).or_insert(response.into());
    }
    if method == Method::POST {
        let key = ObjectBuilder::new().schema_type(Type::String).min_length(Some(1));
        let parameter = ParameterBuilder::new()
            .name(idempotency::HEADER)
            .parameter_in(ParameterIn::Header)
            .description(Some("For 24 hours, the same request with the same key gets the first reply."))
            .schema(Some(key.max_length(Some(idempotency::MAX_KEY_LENGTH))));
        operation.parameters.get_or_insert_default().push(parameter.build().into());
    }
}
