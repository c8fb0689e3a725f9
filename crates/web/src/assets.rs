//! The files that the pages load, compiled into the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use interlog_engine::Engine;

use crate::digest::digest;
use crate::links;

/// One file.
#[derive(Clone, Copy)]
pub struct Asset {
    path: &'static str,
    content_type: &'static str,
    text: &'static str,
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset {
            path: concat!("/ui/", $name),
            content_type: $content_type,
            text: include_str!(concat!("../assets/", $name)),
        }
    };
}

pub const SCRIPT: Asset = asset!("app.js", "text/javascript; charset=utf-8");
pub const NOTICES: Asset = asset!("notices.js", "text/javascript; charset=utf-8");
pub const STYLE: Asset = asset!("app.css", "text/css; charset=utf-8");
pub const ICON: Asset = asset!("icon.svg", "image/svg+xml");
const ALL: [Asset; 4] = [SCRIPT, NOTICES, STYLE, ICON];

impl Asset {
    /// Its address, which changes with the content so that browsers can keep it.
    pub fn link(self) -> String {
        static VERSION: LazyLock<String> = LazyLock::new(|| digest(&ALL.map(|asset| asset.text).concat()));
        links::with(self.path, &[("v", Some(&VERSION))])
    }
}

pub fn routes() -> Router<Engine> {
    ALL.into_iter().fold(Router::new(), |router, asset| {
        let headers = [(CONTENT_TYPE, asset.content_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(asset.path, get((headers, asset.text)))
    })
}
