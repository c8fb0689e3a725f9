//! Handing a sign-in on to `interlog login`.

use std::num::NonZeroU16;

use axum::extract::Query;
use axum::http::Uri;
use interlog_core::access::Credential;
use maud::html;
use serde::Deserialize;

use super::provider;
use crate::layout::Page;
use crate::links;
use crate::problem::Reply;
use crate::text::exact;
use crate::viewer::Viewer;
use crate::widgets::secret;

#[derive(Deserialize)]
pub struct Login {
    /// The hash of a secret that only the command has.
    challenge: String,
    /// Where it listens on the browser's machine, if it is there.
    port: Option<NonZeroU16>,
}

/// It takes a click, or any program that can open a browser could have someone's rights.
pub async fn show(viewer: Viewer, Query(_): Query<Login>, uri: Uri) -> Reply {
    provider::of(&viewer.engine)?;
    let caller = &viewer.caller;
    let here = links::to(uri.path_and_query().map_or("/", |here| here.as_str()));
    Ok(Page::new("Sign the command line in").render(html! {
        form.card.dialog method="post" {
            h1 { "Sign the command line in?" }
            @if matches!(caller.credential, Credential::SignIn(_)) {
                p.lede { "It will act as " b { (exact(&caller.actor)) } ", with the " (caller.role) " role." }
                p { "Go on only if you have just run " code { "interlog login" } " yourself." }
                button.primary { "Sign it in" }
            } @else {
                p.lede { "This browser uses the token " b { (exact(&caller.actor)) } ", which cannot be handed on." }
                a #provider.button.primary href=(provider::link(&here, false)) { "Sign in with your company account" }
            }
        }
    }))
}

pub async fn confirm(viewer: Viewer, Query(Login { challenge, port }): Query<Login>) -> Reply {
    let code = provider::of(&viewer.engine)?.hand_over(&viewer.caller, &challenge).await?;
    let page = Page::new("Sign the command line in");
    Ok(match port.map(|port| format!("http://127.0.0.1:{port}/?code={}", links::encode(&code))) {
        Some(address) => page.leading_to(&address).render(html! {
            .empty { h1 { "Signing the command line in" } a.button href=(address) { "Go on" } }
        }),
        None => page.render(html! {
            .card.dialog {
                h1 { "Paste this into your terminal" }
                (secret(&code))
                p.hint { "It works only for the command that gave you this link. Send it to nobody." }
            }
        }),
    })
}
