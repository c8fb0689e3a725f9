//! The JSON that the demo's agent sends, written as a model or a schema library would write it.

pub const ORDER: &str = r#"{"order": "1042", "item": "Espresso machine", "paid": 249, "shipping": 12.5,
    "currency": "EUR", "delivered": "yesterday"}"#;

pub const REFUND: &str =
    r#"{"order": "1042", "amount": 12.5, "currency": "EUR", "reason": "Shipping, arrived damaged"}"#;

pub const REFUND_SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "order": {"type": "string", "const": "1042"},
        "amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 261.5},
        "currency": {"type": "string", "enum": ["EUR"]},
        "reason": {"type": "string", "minLength": 3}
    },
    "required": ["order", "amount", "currency", "reason"],
    "additionalProperties": false
}"#;

pub const REPLACEMENT_SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "colour": {"type": "string", "title": "Colour", "default": "steel", "oneOf": [
            {"const": "steel", "title": "Brushed steel"},
            {"const": "black", "title": "Matte black"},
            {"const": "red", "title": "Racing red"}]},
        "beans": {"type": "integer", "title": "Free bags of beans", "minimum": 0, "maximum": 3, "default": 1},
        "express": {"type": "boolean", "title": "Express delivery", "default": true},
        "not_before": {"type": "string", "title": "Deliver no sooner than", "format": "date"},
        "note": {"type": "string", "title": "Note for the warehouse", "format": "textarea", "maxLength": 300}
    },
    "required": ["colour"]
}"#;

pub const REPLY_QUESTIONS: &str = r#"{"questions": [
    {"header": "Tone", "question": "How should the reply sound?", "options": [
        {"label": "Warm (Recommended)", "description": "An apology first, then the details"},
        {"label": "Brief", "description": "Only what happens next"}]},
    {"header": "Include", "question": "What should it include?", "multiSelect": true, "options": [
        {"label": "Tracking link", "description": "For the new parcel"},
        {"label": "Return label", "description": "For the broken machine"},
        {"label": "Voucher", "description": "10% off the next order"}]}
]}"#;

/// Two mistakes that models really make: a nested object, and then a secret.
pub const NESTED_SCHEMA: &str = r#"{"type": "object", "properties": {
    "account": {"type": "object", "properties": {"user": {"type": "string"}}}}}"#;

pub const SECRET_SCHEMA: &str = r#"{"type": "object", "properties": {
    "user": {"type": "string"}, "password": {"type": "string"}}}"#;
