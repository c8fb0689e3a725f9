//! Handing a sign-in on to `interlog login`.

use std::num::NonZeroU16;

use axum::extract::Query;
use maud::html;
use serde::Deserialize;

use super::provider;
use crate::layout::Page;
use crate::links;
use crate::problem::Reply;
use crate::text::exact;
use crate::viewer::Viewer;

#[derive(Deserialize)]
pub struct Login {
    /// The hash of a secret that only the command has.
    challenge: String,
    /// Where it listens on the browser's machine, if it is there.
    port: Option<NonZeroU16>,
}

/// It takes a click, or any program that can open a browser could have someone's rights.
pub async fn show(viewer: Viewer, Query(_): Query<Login>) -> Reply {
    provider::of(&viewer.engine)?;
    Ok(Page::new("Sign the command line in").render(html! {
        form.card.dialog method="post" {
            h1 { "Sign the command line in?" }
            p.lede { "It will act as " b { (exact(&viewer.caller.actor)) } ", with the " (viewer.caller.role) " role." }
            p { "Go on only if you have just run " code { "interlog login" } " yourself." }
            button.primary { "Sign it in" }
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
                pre #code.code.secret { (code) }
                p.hint { "It works only for the command that gave you this link. Send it to nobody." }
            }
        }),
    })
}
