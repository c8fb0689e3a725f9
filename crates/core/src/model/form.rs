//! The one field model behind every kind of question.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/forms.proto")]

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Json;
use crate::named::named_enum;

named_enum! {
    /// How a question is put.
    #[derive(Default)]
    ElicitationKind { #[default] Form = "form", Questions = "questions", Prompt = "prompt", Url = "url" }
}

impl ElicitationKind {
    /// A question is its own hint.
    pub(crate) fn render(self) -> Json {
        Json::render_of_kind(if self == Self::Form { "elicitation" } else { self.as_str() })
    }
}

named_enum! {
    /// The type of a field's value, or of each item in it.
    #[derive(Default)]
    FieldType { #[default] String = "string", Number = "number", Integer = "integer", Boolean = "boolean" }
}

named_enum! {
    /// What a string holds.
    FieldFormat {
        Date = "date",
        DateTime = "date-time",
        Email = "email",
        Uri = "uri",
        Multiline = "multiline",
        Cron = "cron",
    }
}

/// A question as the ledger read it.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Form {
    pub message: String,
    pub context: Option<String>,
    pub url: Option<String>,
    pub fields: Vec<Field>,
    pub warnings: Vec<String>,
}

/// One input of a form.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub description: Option<String>,
    pub r#type: FieldType,
    pub format: Option<FieldFormat>,
    pub required: bool,
    pub nullable: bool,
    pub default: Option<Json>,
    pub choices: Vec<Choice>,
    pub multiple: bool,
    pub allow_other: bool,
    pub decimal: bool,
    pub minimum: Option<Json>,
    pub maximum: Option<Json>,
    pub exclusive_minimum: Option<Json>,
    pub exclusive_maximum: Option<Json>,
    pub multiple_of: Option<Json>,
    pub min_length: Option<u64>,
    pub max_length: Option<u64>,
    pub min_items: Option<u64>,
    pub max_items: Option<u64>,
    pub unique_items: bool,
    pub patterns: Vec<String>,
    pub hints: Option<Json>,
}

/// One value to pick.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub value: Json,
    pub label: String,
    pub description: Option<String>,
}

impl Field {
    /// The key in `hints` that maps a choice's label to its preview.
    pub const PREVIEWS: &str = "x-previews";

    /// What choosing this would look like, as text for a box with a fixed-width font.
    pub fn preview(&self, choice: &Choice) -> Option<String> {
        let hints = self.hints.as_ref()?.node().ok()?;
        Some(hints.get(Self::PREVIEWS)?.get(&choice.label)?.as_str()?.to_owned())
    }
}
