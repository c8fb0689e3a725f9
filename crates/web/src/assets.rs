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
    name: &'static str,
    content_type: &'static str,
    text: &'static str,
}

macro_rules! scripts {
    ($($name:literal),+) => {
        [$(Asset {
            name: concat!($name, ".js"),
            content_type: "text/javascript; charset=utf-8",
            text: include_str!(concat!("../assets/script/", $name, ".js")),
        }),+]
    };
}

macro_rules! style {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../assets/style/", $name, ".css"))),+) };
}

/// The first imports the others.
pub const SCRIPTS: [Asset; 12] = scripts![
    "main", "answers", "dom", "drafts", "inbox", "keys", "live", "notices", "pieces", "session", "still",
    "times"
];
pub const STYLE: Asset = Asset {
    name: "style.css",
    content_type: "text/css; charset=utf-8",
    text: style!["base", "controls", "parts", "inbox", "session", "reports", "screens"],
};
pub const ICON: Asset =
    Asset { name: "icon.svg", content_type: "image/svg+xml", text: include_str!("../assets/icon.svg") };

fn all() -> impl Iterator<Item = Asset> {
    SCRIPTS.into_iter().chain([STYLE, ICON])
}

impl Asset {
    /// Its address, which changes with the content so that browsers can keep it. The version is a folder, so that it
    /// also holds for what one script imports.
    pub fn link(self) -> String {
        static VERSION: LazyLock<String> =
            LazyLock::new(|| digest(&String::from_iter(all().map(|it| it.text))));
        links::to(&format!("/ui/assets/{}/{}", *VERSION, self.name))
    }
}

pub fn routes() -> Router<Engine> {
    all().fold(Router::new(), |router, asset| {
        let headers = [(CONTENT_TYPE, asset.content_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&format!("/ui/assets/{{version}}/{}", asset.name), get((headers, asset.text)))
    })
}
