//! Standard Webhooks.

use hyper::StatusCode;
use interlog_client::webhook::Secret;
use interlog_core::model::Notice;
use url::Url;

use super::http::{self, Http, PATIENCE};
use crate::failure::{Extent, Failure};

pub(crate) struct Webhook {
    pub http: Http,
    pub url: Url,
    pub secret: Secret,
}

impl Webhook {
    pub fn host(&self) -> &str {
        http::host(&self.url)
    }

    pub async fn send(&self, notice: &Notice) -> Result<(), Failure> {
        let body =
            serde_json::to_vec(notice).map_err(|error| Failure::new(Extent::Message, error.to_string()))?;
        let reply =
            self.http.post(&self.url, &self.secret.headers(&notice.id, &body), body, PATIENCE).await?;
        match reply.status {
            status if status.is_success() => Ok(()),
            StatusCode::GONE => Err(Failure::new(
                Extent::Gone,
                format!(
                    "{} answered 410 Gone, so nothing more is sent until the notifier is restarted",
                    self.host()
                ),
            )),
            _ => Err(reply.failure(&self.url)),
        }
    }
}
