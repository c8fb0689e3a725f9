//! Axum's extractors, failing with the ledger's own errors.

use std::ops::Deref;
use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use interlog_core::model::read_object;
use interlog_core::model::{Error, Reason, Time};
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use crate::credential::Credential;
use crate::intake;
use crate::refusal::Refusal;

pub(super) struct Authenticated(pub Arc<Credential>);

pub(super) struct Path<T>(pub T);

pub(super) struct Query<T>(pub T);

/// A query in which a key may come several times, as `labels` does, and `since` and `until` may be dates or ages.
pub(super) struct Search<T>(pub T);

/// Read as JSON whatever the content type says, so that `curl -d` works.
pub(super) struct JsonBody<T>(pub T);

impl Deref for Authenticated {
    type Target = Credential;

    fn deref(&self) -> &Credential {
        &self.0
    }
}

impl<S: Sync> FromRequestParts<S> for Authenticated {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(Credential::of(&parts.extensions)?))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|fault| Error::new(Reason::InvalidRequest, fault.body_text()))?.0))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let query = extract::Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|fault| Error::new(Reason::InvalidRequest, fault.body_text()))?.0))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Search<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let (now, mut query) = (SystemTime::now().into(), form_urlencoded::Serializer::new(String::new()));
        for (name, mut value) in form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            if matches!(&*name, "since" | "until") && !value.is_empty() {
                let time = Time::parse_bound(&value, now);
                value = time
                    .map_err(|fault| Error::field(Reason::InvalidRequest, &name, fault))?
                    .to_string()
                    .into();
            }
            query.append_pair(&name, &value);
        }
        let invalid = |fault| Error::new(Reason::InvalidRequest, format!("the query is not valid: {fault}"));
        let query = query.finish();
        let query = serde_html_form::Deserializer::from_bytes(query.as_bytes());
        Ok(Self(serde_path_to_error::deserialize(query).map_err(invalid)?))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let (text, _share) = intake::read(request).await?;
        Ok(Self(read_object(&text, Reason::InvalidRequest)?))
    }
}
