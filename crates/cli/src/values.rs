//! Turns what a person types into the JSON that a field expects.
//!
//! Nothing is refused here. Text that does not fit goes as a string, and the ledger says what is wrong.

use interlog_core::json::Node;
use interlog_core::model::{Field, FieldType, Json, Part};

/// One value of a field, or one item of its list.
pub fn item(field: &Field, text: &str) -> Json {
    let by_value = field.choices.iter().find(|choice| choice.value.to_plain_text() == text);
    if let Some(choice) = by_value.or_else(|| field.choices.iter().find(|choice| choice.label == text)) {
        return choice.value.clone();
    }
    match (field.r#type, text.trim().to_lowercase().as_str()) {
        (FieldType::String, _) => Json::string(text),
        (FieldType::Boolean, "true" | "yes" | "y") => Json::from(&Node::Bool(true)),
        (FieldType::Boolean, "false" | "no" | "n") => Json::from(&Node::Bool(false)),
        _ => Json::or_string(text),
    }
}

/// A field's whole value. A list is given as several texts, or as one that holds a JSON array.
pub fn value(field: &Field, texts: &[&str]) -> Json {
    match texts {
        [""] if field.nullable || !field.required => cleared(field),
        [text] if !field.multiple => item(field, text),
        [text] if text.starts_with('[') && text.parse::<Json>().is_ok() => Json::or_string(text),
        _ => list(texts.iter().map(|text| item(field, text))),
    }
}

/// A new value for a call's argument: a string if the old one or the schema says so, or else JSON.
pub fn argument(args: Option<&Json>, schema: Option<&Json>, name: &str, text: &str) -> Json {
    let was_text = || Some(args?.node().ok()?.get(name)?.as_str().is_some());
    let is_text =
        || Some(schema?.node().ok()?.get("properties")?.get(name)?.get("type")?.as_str()? == "string");
    if is_text().or_else(was_text).unwrap_or(false) { Json::string(text) } else { Json::or_string(text) }
}

/// The names of the arguments that a call's schema declares.
pub fn declared(call: &Part) -> Vec<String> {
    let properties = entries(call.input_schema.as_ref()).into_iter().find(|(key, _)| key == "properties");
    entries(properties.as_ref().map(|(_, value)| value)).into_iter().map(|(name, _)| name).collect()
}

/// The entries of an object, in order; none for anything else.
pub fn entries(value: Option<&Json>) -> Vec<(String, Json)> {
    let Some(Ok(Node::Object(entries))) = value.map(Json::node) else { return Vec::new() };
    entries.iter().map(|(name, value)| (name.to_string(), Json::from(value))).collect()
}

/// An object with these entries, in order.
pub fn object(entries: impl IntoIterator<Item = (String, Json)>) -> Json {
    let entries: Vec<_> =
        entries.into_iter().map(|(name, value)| format!("{}:{value}", Json::string(&name))).collect();
    Json::or_string(&format!("{{{}}}", entries.join(",")))
}

/// An array of these items.
pub fn list(items: impl IntoIterator<Item = Json>) -> Json {
    let items: Vec<String> = items.into_iter().map(String::from).collect();
    Json::or_string(&format!("[{}]", items.join(",")))
}

/// "No value" for this field. Where it is not nullable, `null` would bring its default back.
pub fn cleared(field: &Field) -> Json {
    match field {
        Field { nullable: true, .. } => Json::from(&Node::Null),
        Field { multiple: true, .. } => list([]),
        _ => Json::string(""),
    }
}

#[cfg(test)]
mod tests {
    use interlog_core::model::Choice;

    use super::*;

    fn typed(r#type: FieldType, multiple: bool, texts: &[&str]) -> String {
        value(&Field { r#type, multiple, required: true, ..Field::default() }, texts).into()
    }

    #[test]
    fn the_field_decides_the_type() {
        assert_eq!(typed(FieldType::String, false, &["007"]), r#""007""#);
        assert_eq!(typed(FieldType::String, false, &["true"]), r#""true""#);
        assert_eq!(typed(FieldType::Integer, false, &["9007199254740993"]), "9007199254740993");
        assert_eq!(typed(FieldType::Number, false, &["1,5"]), r#""1,5""#);
        assert_eq!(typed(FieldType::Boolean, false, &["No"]), "false");
        assert_eq!(typed(FieldType::String, true, &["a,b"]), r#"["a,b"]"#);
        assert_eq!(typed(FieldType::Integer, true, &["1", "2"]), "[1,2]");
        assert_eq!(typed(FieldType::String, true, &[r#"["a", "b"]"#]), r#"["a","b"]"#);
    }

    #[test]
    fn a_choice_goes_by_its_value_before_its_label() {
        let choice = |value: &str, label: &str| Choice {
            value: Json::or_string(value),
            label: label.into(),
            description: None,
        };
        let field = Field { choices: vec![choice("1", "2"), choice("2", "Two")], ..Field::default() };
        assert_eq!(["2", "Two", "1"].map(|text| item(&field, text).to_string()), ["2", "2", "1"]);
    }

    #[test]
    fn an_argument_keeps_its_type() {
        let args = Json::or_string(r#"{"order":"1042","amount":40}"#);
        assert_eq!(argument(Some(&args), None, "order", "7").as_str(), r#""7""#);
        assert_eq!(argument(Some(&args), None, "amount", "7").as_str(), "7");
    }
}
