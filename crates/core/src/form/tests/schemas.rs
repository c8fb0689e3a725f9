//! Reading the `form` kind. The generated shapes are those of Pydantic 2.14 and Zod 4.

use super::*;

/// A field's JSON, less its name and whatever is at its default.
fn summary(field: &Field) -> String {
    let json = Json::of(field).unwrap();
    let crate::model::json::Node::Object(mut entries) = json.node().unwrap() else { panic!("{json}") };
    entries.retain(|(key, value)| key != "name" && !["false", "[]", r#""x""#].contains(&&*value.to_string()));
    let entry = |(key, value): &payload::Entry| match &**key {
        "choices" => {
            let choices: Vec<_> = field.choices.iter().map(|c| format!("{}:{}", c.value, c.label)).collect();
            format!("choices={}", choices.join("|"))
        }
        _ => format!("{key}={value}"),
    };
    entries.iter().map(entry).collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn each_spelling_becomes_its_field() {
    for (schema, expected) in [
        (r#"{"type":["string","null"],"default":null}"#, "type=string nullable=true"),
        (
            r#"{"anyOf":[{"type":"string","minLength":1},{"type":"null"}]}"#,
            "type=string nullable=true min_length=1",
        ),
        (r#"{"type":"string","nullable":true,"enum":["a"]}"#, "type=string nullable=true choices=a:a"),
        (r#"{"enum":["a",1,null]}"#, "type=string nullable=true choices=a:a|1:1"),
        (r#"{"enum":[1,2,2.0],"enumNames":["One","Two"]}"#, "type=integer choices=1:One|2:Two"),
        (r#"{"const":true}"#, "type=boolean choices=true:true"),
        (r#"{"oneOf":[{"const":"a","title":"API key"}]}"#, "type=string choices=a:API key"),
        (
            r#"{"enum":["a","b"],"oneOf":[{"const":"a","title":"A"},{"const":"c"}]}"#,
            "type=string choices=a:A",
        ),
        (
            r#"{"anyOf":[{"const":"a"},{"const":"b"},{"type":"null"}]}"#,
            "type=string nullable=true choices=a:a|b:b",
        ),
        (r#"{"anyOf":[{"enum":["a"]},{"type":"string"}]}"#, "type=string choices=a:a allow_other=true"),
        (r#"{"enum":["a"],"anyOf":[{"const":"b"},{"type":"string"}]}"#, "type=string choices=a:a"),
        (
            r#"{"anyOf":[{"type":"integer"},{"const":"auto"}]}"#,
            "type=integer choices=auto:auto allow_other=true",
        ),
        (r#"{"anyOf":[{"type":"integer"},{"type":"number"}]}"#, "type=number"),
        (r#"{"type":["string","number"]}"#, "type=number decimal=true"),
        (
            r#"{"anyOf":[{"exclusiveMinimum":0.0,"multipleOf":0.01,"type":"number"},{"type":"string"}],"default":"1.50"}"#,
            "type=number default=1.50 decimal=true exclusive_minimum=0.0 multiple_of=0.01",
        ),
        (r#"{"type":"integer","minimum":0,"exclusiveMinimum":true}"#, "type=integer exclusive_minimum=0"),
        (r#"{"type":"number","maximum":5,"exclusiveMaximum":false}"#, "type=number maximum=5"),
        (r#"{"allOf":[{"type":"string","maxLength":9},{"maxLength":4}]}"#, "type=string max_length=4"),
        (
            r#"{"minimum":1,"allOf":[{"minimum":2,"multipleOf":2},{"multipleOf":4}]}"#,
            "type=number minimum=2 multiple_of=4",
        ),
        (r#"{"type":"string","allOf":[{"pattern":"^a"},{"pattern":"z$"}]}"#, "type=string patterns=[^a,z$]"),
        (
            r#"{"type":"array","uniqueItems":true,"items":{"anyOf":[{"const":"a","title":"A"},{"const":"b"}]}}"#,
            "type=string choices=a:A|b:b multiple=true unique_items=true",
        ),
        (
            r#"{"anyOf":[{"type":"array","minItems":1,"items":{"type":"integer","title":"N"}},{"type":"null"}]}"#,
            "type=integer nullable=true multiple=true min_items=1",
        ),
        (r#"{"type":"array","items":{}}"#, "type=string multiple=true"),
        (
            r#"{"type":"array","enum":["a"],"default":"[\"a\"]"}"#,
            "type=string default=[a] choices=a:a multiple=true",
        ),
        (r#"{"title":"Any","examples":["e"],"readOnly":true}"#, "label=Any type=string"),
        (r#"{"default":3}"#, "type=number default=3"),
        (
            r#"{"type":"String","required":true,"enum":null,"const":null,"title":null}"#,
            "type=string required=true",
        ),
        (r#"{"type":"integer","maximum":"9007199254740993"}"#, "type=integer maximum=9007199254740993"),
        (r#"{"x-b":1,"allOf":[{"x-b":2,"x-a":[null]}]}"#, "type=string hints={x-b:1,x-a:[null]}"),
        (r#""{\"enum\":\"[1]\",\"title\":\"[1]\"}""#, "label=[1] type=integer choices=1:1"),
    ] {
        let form = read_property(schema).unwrap_or_else(|fault| panic!("{schema}: {fault:?}"));
        assert_eq!((summary(&form.fields[0]).as_str(), form.warnings.len()), (expected, 0), "{schema}");
    }
}

#[test]
fn what_cannot_be_shown_names_the_property_and_the_cause() {
    for (schema, cause) in [
        (r#"{"type":"object"}"#, "holds a nested object"),
        (r#"{"properties":{}}"#, "holds a nested object"),
        (r#"{"type":"array","items":{"type":"object"}}"#, "holds a nested object"),
        (r#"{"type":"array","items":{"type":"array"}}"#, "is a list of lists"),
        (r#"{"type":"array","items":[{}]}"#, "is a tuple"),
        (r#"{"type":"array","prefixItems":[{}]}"#, "has `prefixItems`, which makes it a tuple"),
        (r#"{"type":"text"}"#, r#"has `type`, which is "text""#),
        (r#"{"type":["string","boolean"]}"#, "allows values of several kinds"),
        (r#"{"anyOf":[{"type":"array"},{"const":"all"}]}"#, "allows values of several kinds"),
        (r#"{"type":"null"}"#, "allows no value"),
        (r#"{"enum":[]}"#, "allows no value"),
        (r#"{"enum":[{}]}"#, "has bad choices"),
        (r#"{"type":"integer","enum":["1"]}"#, "has a choice that is not of its `type`"),
        (r#"{"type":"integer","default":"3"}"#, "has a `default` that is a string"),
        (r#"{"type":"integer","default":1.5}"#, "has a `default` that is a number"),
        (r#"{"type":"array","default":"a"}"#, "has a `default`"),
        (r#"{"minimum":2,"maximum":1}"#, "has a minimum and a maximum"),
        (r#"{"minimum":1,"exclusiveMaximum":1}"#, "has a minimum and a maximum"),
        (r#"{"minLength":2,"maxLength":1}"#, "has a minimum and a maximum"),
        (r#"{"minimum":"low"}"#, "has `minimum`, which must be a number"),
        (r#"{"multipleOf":0}"#, "has `multipleOf`"),
        (r#"{"multipleOf":2,"allOf":[{"multipleOf":3}]}"#, "has two different"),
        (r#"{"maxLength":-1}"#, "has `maxLength`"),
        (r#""string""#, "must be a JSON object"),
    ] {
        assert_unsupported(read_property(schema), &format!(r#"property "x" {cause}"#));
    }
}

#[test]
fn the_frame_of_a_form_is_checked() {
    let form = |payload| read_text(ElicitationKind::Form, payload);
    assert_unsupported(form(r#"{"message":" ","requestedSchema":{"properties":{}}}"#), "`message` is blank");
    assert_unsupported(form(r#"{"message":"m","requestedSchema":null}"#), "`requestedSchema` is missing");
    assert_unsupported(read_schema(r#"{"type":"object","name":{"type":"string"}}"#), "has no `properties`");
    assert_unsupported(read_schema(r#"{"type":"array","properties":{}}"#), "must have the `type`");
    assert_unsupported(read_schema(r#"{"properties":{},"required":["y"]}"#), r#"`required` names "y""#);
    assert_unsupported(read_schema(r#"{"properties":{"":{}}}"#), "needs a name");
    assert_eq!(read_schema(r#"{"properties":{},"required":null}"#).unwrap().fields, []);
}

#[test]
fn json_text_is_decoded_at_each_level_and_order_is_kept() {
    let text = |json: &str| Json::string(json).to_string();
    let properties = r#"{"z":{},"10":{},"2":{}}"#;
    let plain = read_schema(&format!(r#"{{"properties":{properties},"required":["z"]}}"#)).unwrap();
    let fields: Vec<_> = plain.fields.iter().map(|field| (field.name.as_str(), field.required)).collect();
    assert_eq!(fields, [("z", true), ("10", false), ("2", false)]);
    let schema = format!(r#"{{"properties":{},"required":{}}}"#, text(properties), text(r#"["z"]"#));
    let payload = text(&format!(r#"{{"message":"m","requestedSchema":{}}}"#, text(&schema)));
    assert_eq!(read_text(ElicitationKind::Form, &payload).as_ref(), Ok(&plain));
    assert_eq!(read_text(ElicitationKind::Form, &text(&payload)), Ok(plain));
}

#[test]
fn local_references_are_followed() {
    let form = read_schema(
        r##"{"$ref":"#/definitions/Form","definitions":{
            "Env":{"title":"Env","description":"A place","enum":["a","b"]},"a/b c":{"title":"Odd","type":"integer"},
            "Form":{"properties":{
                "env":{"$ref":"#/definitions/Env"},
                "from":{"anyOf":[{"$ref":"#/definitions/Env"},{"type":"null"}],"default":"a"},
                "to":{"description":"Where to","allOf":[{"$ref":"#/definitions/Form/properties/env"}]},
                "odd":{"$ref":"#/definitions/a~1b%20c"}}}}}"##,
    );
    assert_eq!(
        form.unwrap().fields.iter().map(summary).collect::<Vec<_>>(),
        [
            "label=Env description=A place type=string choices=a:a|b:b",
            "label=from description=A place type=string nullable=true default=a choices=a:a|b:b",
            "label=to description=Where to type=string choices=a:a|b:b",
            "label=Odd type=integer",
        ]
    );
}

#[test]
fn formats_are_made_canonical() {
    for (aliases, format) in [
        (
            " TextArea ,multi-line,multi_line,longtext,long-text,long_text,multiline",
            Some(FieldFormat::Multiline),
        ),
        ("datetime,Date-Time", Some(FieldFormat::DateTime)),
        ("URL,uri", Some(FieldFormat::Uri)),
        ("crontab,cron", Some(FieldFormat::Cron)),
        ("uuid,", None),
    ] {
        for alias in aliases.split(',') {
            assert_eq!(
                read_property(&format!(r#"{{"format":"{alias}"}}"#)).unwrap().fields[0].format,
                format
            );
        }
    }
}

#[test]
fn what_is_not_enforced_is_a_warning() {
    let form = read_schema(
        r#"{"if":{},"properties":{"a":{"not":{"const":"a"}},"b":{"format":"date","default":""},"c":{"pattern":"(a)\\1"}}}"#,
    );
    let Form { fields, warnings, .. } = form.unwrap();
    let starts = [
        "the schema's `if`",
        r#"property "a": `not`"#,
        r#"property "b": the `default`"#,
        r#"property "c": a `pattern`"#,
    ];
    assert_eq!(warnings.len(), starts.len());
    assert!(warnings.iter().zip(starts).all(|(warning, start)| warning.starts_with(start)), "{warnings:?}");
    assert_eq!((&fields[1].default, fields[2].patterns.len()), (&None, 0));
}

#[test]
fn secrets_are_refused_and_harmless_uses_pass() {
    let named = |name: &str, kind: &str| {
        read_schema(&format!(r#"{{"properties":{{"{name}":{{"type":"{kind}"}}}}}}"#))
    };
    let secrets = "password,DB_PASSWD,dbpassword,PaSsWoRd,pass-phrase,pass words,clientSecret,secretArn,credentials,\
        accesstoken,token2,tokenIsSet,tokenizer_token,APIKEY,api.key,OpenAIAPIKey,Private  Key,aws_access_key_id";
    for name in secrets.split(',') {
        assert_unsupported(named(name, "string"), "asks for a secret");
        assert_unsupported(named(name, "array"), "asks for a secret");
        assert_unsupported(read_property(&format!(r#"{{"title":"Your {name}"}}"#)), "asks for a secret");
        assert!(named(name, "integer").is_ok() && named(name, "boolean").is_ok(), "{name}");
    }
    for name in
        "tokenizer,TOKENISER,secretary,sort_key,author,sec_retention,photo_kenya,api_keywords".split(',')
    {
        assert!(named(name, "string").is_ok(), "{name}");
    }
    for schema in [
        r#"{"type":"integer","format":" Password"}"#,
        r#"{"anyOf":[{"type":"string","writeOnly":true},{"type":"null"}]}"#,
        r#"{"type":"array","items":{"format":"password"}}"#,
        r#"{"title":"Value","allOf":[{"title":"ApiKey"}]}"#,
        r#"{"title":"Paste it here","_meta":{"codex":{"isSecret":true}}}"#,
        r#"{"title":"Token","anyOf":[{"enum":["none"]},{"type":"string"}]}"#,
    ] {
        assert_unsupported(read_property(schema), "asks for a secret");
    }
}

#[test]
fn a_choice_or_a_mention_is_no_secret() {
    let titled = |title: &str| read_property(&format!(r#"{{"type":"string","title":"{title}"}}"#));
    for mention in [
        "Where should the refresh token be stored?",
        "Enter a name for the new token",
        "Describe how we should rotate the token",
        "Describe how the password reset should work",
        "Rotate the token on every deploy?",
        "Token refresh strategy to use in production",
        "What is the password policy of this team?",
        "刷新 token 应该存储在哪里？",
    ] {
        assert!(titled(mention).is_ok(), "{mention}");
    }
    for request in [
        "Please enter your GitHub personal access token",
        "What is the database password?",
        "Paste the API key for the billing service here",
        "API key for the billing service",
        "Your GitHub personal access token",
        "Paste your API key here.",
        "Enter the password used by the database",
        "Enter the token you received by email",
        "Enter your API key and press Enter",
        "Please give me your database password",
    ] {
        assert_unsupported(titled(request), "asks for a secret");
    }
    for listed in
        [r#"{"enum":["Cookie","localStorage"]}"#, r#"{"items":{"oneOf":[{"const":"a"},{"const":"b"}]}}"#]
    {
        assert!(read_schema(&format!(r#"{{"properties":{{"token":{listed}}}}}"#)).is_ok(), "{listed}");
    }
    assert!(read_property(r#"{"_meta":{"codex":{"isSecret":false}}}"#).is_ok());
}

#[test]
fn each_way_to_ask_for_nothing_is_a_confirmation() {
    let spellings = [
        r#""{}""#,
        r#"{"type":"object","properties":[],"required":[]}"#,
        r#"{"title":"Ok","properties":null}"#,
    ];
    for schema in spellings.into_iter().chain(["{}", r#"{"type":"object","additionalProperties":false}"#]) {
        assert_eq!(read_schema(schema).unwrap().fields, [], "{schema}");
    }
}

#[test]
fn a_reference_by_id_is_not_said_to_be_elsewhere() {
    let schema = r#"{"properties":{"x":{"$ref":"Size"}},"$defs":{"s":{"$id":"Size","type":"integer"}}}"#;
    assert_unsupported(read_schema(schema), "by its `$id`");
    let faults = crate::input_schema::validate(&json(schema), &json("{}")).unwrap_err();
    assert!(faults["content"].contains("by its `$id`"), "{faults:?}");
}
