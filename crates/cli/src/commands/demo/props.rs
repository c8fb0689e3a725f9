//! The JSON that the demo's agent sends, written as a model or a schema library would write it.

pub const ORDER: &str = r#"{"title": "Order 1042, delivered yesterday", "columns": ["Item", "EUR"],
    "rows": [["Espresso machine", 249], ["Shipping", 12.5]]}"#;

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
        {"label": "Warm (Recommended)", "description": "An apology first, then the details",
            "preview": "We are so sorry about your machine.\nHere is what we will do about it."},
        {"label": "Brief", "description": "Only what happens next", "preview": "A courier will collect the machine."}]},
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

pub const LATENCIES: &str = r#"{"title": "Answers from the carrier, last hour", "columns": ["Took", "Requests", "Timed out"],
    "rows": [["under 1 s", 412, 0], ["1 to 2 s", 37, 37], ["2 to 4 s", 9, 9]]}"#;

pub const EDIT: &str = r#"{"file_path": "src/carrier.rs",
    "old_string": "Client::builder()\n    .timeout(Duration::from_secs(1))\n    .build()\n",
    "new_string": "Client::builder()\n    .timeout(Duration::from_secs(10))\n    .retries(3)\n    .build()\n"}"#;

pub const SETTINGS: &str = r#"{"title": "Label service",
    "before": {"replicas": 1, "limits": {"cpu": "500m", "memory": "256Mi"}},
    "after": {"replicas": 3, "limits": {"cpu": "500m", "memory": "512Mi"}}}"#;
