//! The model learns of a person's edit, whichever part of the result its host shows.

use interlog_core::input_schema::validate;

use super::*;

fn fits(schema: &Value, value: &Value) -> bool {
    validate(&schema.to_string().parse().unwrap(), &value.to_string().parse().unwrap()).is_ok()
}

/// The host's result when 500 is edited to 5, and the server gives this one.
fn edited(ledger: &Server, bridge: &mut Bridge, server: &mut Peer, result: Value) -> Value {
    bridge.host.call(2, "pay", &json!({"amount": 500}));
    approve_five(ledger);
    server.respond(&server.read(), result);
    bridge.host.result(2)
}

fn list(bridge: &mut Bridge, server: &mut Peer, page: Value) -> Value {
    bridge.host.request(1, "tools/list", json!({}));
    server.respond(&server.read(), page);
    bridge.host.result(1)["tools"].clone()
}

#[test]
fn the_note_fits_the_listed_schema_which_still_refuses_what_it_did() {
    let closed = json!({"type": "object", "properties": {"status": {"type": "string"}}, "additionalProperties": false});
    let (paid, wrong) = (json!({"status": "paid"}), json!({"status": 1}));
    let cases = [
        (closed.clone(), paid.clone(), wrong.clone()),
        (
            json!({"type": "object", "$ref": "#/$defs/paid", "$defs": {"paid": closed}}),
            paid.clone(),
            wrong.clone(),
        ),
        (json!({"type": "object", "allOf": [closed], "x-vendor": true}), paid.clone(), wrong.clone()),
        (json!({"type": "object", "maxProperties": 1}), paid.clone(), json!({"a": 1, "b": 2})),
        (json!({"type": "object", "propertyNames": {"const": "status"}}), paid.clone(), json!({"a": 1})),
        (json!({"type": "object", "additionalProperties": {"type": "integer"}}), wrong, paid),
        (
            json!({"oneOf": [{"properties": {"a": {"type": "string"}, "b": {"$ref": "#/oneOf/0/properties/a"}, "c": {"$ref": "#"}}}]}),
            json!({"b": "x", "c": {"b": "y"}}),
            json!({"c": {"b": 1}}),
        ),
        (json!({"type": "array"}), json!([1]), json!({})),
        (
            json!({"type": "object", "properties": {"interlog_note": {"type": "integer"}}, "additionalProperties": false}),
            json!({"interlog_note": 7}),
            json!({"a": 1}),
        ),
    ];
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    for (schema, value, wrong) in cases {
        let tools = json!([{"name": "pay", "outputSchema": schema}, {"name": "add", "outputSchema": schema}]);
        let listed = list(&mut bridge, &mut server, json!({"tools": tools}));
        assert_eq!(listed[1], tools[1]);
        let given = &listed[0]["outputSchema"];
        let result =
            edited(&ledger, &mut bridge, &mut server, json!({"content": [], "structuredContent": value}));
        let noted = &result["structuredContent"];
        assert!(noted["interlog_note"] == EDITED || noted["interlog_note"] == json!([EDITED, 7]), "{noted}");
        assert!(fits(given, noted) && fits(given, &value), "{given}");
        assert!(!fits(given, &wrong), "{given}");
        assert_eq!(given["x-vendor"], schema["x-vendor"]);
        assert_eq!(given["type"] == "object", schema["type"] == "object");
    }
}

#[test]
fn a_page_before_the_last_has_room_too() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let page = json!({"tools": [{"name": "pay", "outputSchema": {"type": "object"}}], "nextCursor": "2"});
    assert!(
        list(&mut bridge, &mut server, page)[0]["outputSchema"]["properties"]["interlog_note"].is_object()
    );
}

#[test]
fn every_kind_of_ending_tells_of_the_edit() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    list(&mut bridge, &mut server, json!({"tools": [{"name": "pay"}]}));
    assert_eq!(edited(&ledger, &mut bridge, &mut server, json!({})), text(EDITED));
    let result =
        edited(&ledger, &mut bridge, &mut server, json!({"isError": true, "structuredContent": [9]}));
    assert_eq!(result["structuredContent"], json!({"interlog_note": EDITED, "result": [9]}));
    assert_eq!(parts(&ledger)[1]["output"]["structuredContent"], json!([9]));

    bridge.host.call(3, "pay", &json!({"amount": 500}));
    approve_five(&ledger);
    server.send(
        json!({"jsonrpc": "2.0", "id": server.read()["id"], "error": {"code": -32603, "message": "Jammed"}}),
    );
    assert_eq!(bridge.host.read()["error"]["message"], format!("Jammed\n{EDITED}"));

    bridge.host.call(4, "pay", &json!({"amount": 500}));
    approve_five(&ledger);
    server.read();
    server.writer = None;
    let message = bridge.host.read()["error"]["message"].as_str().unwrap().to_owned();
    assert!(message.contains("may or may not") && message.ends_with(EDITED), "{message}");
}

#[test]
fn a_replayed_result_and_a_shared_one_say_so_in_their_structure() {
    let ledger = Server::start();
    let holding = || {
        let (mut bridge, mut server) = Bridge::proxy(&ledger);
        bridge.host.call(1, "pay", &json!({"amount": 500}));
        bridge.host.call(2, "pay", &json!({"amount": 500}));
        let listing = server.read();
        bridge.sync(&server);
        server.respond(&listing, json!({"tools": [{"name": "pay"}]}));
        (bridge, server)
    };
    let (mut bridge, mut server) = holding();
    approve_five(&ledger);
    let request = server.read();
    bridge.host.call(3, "pay", &json!({"amount": 6}));
    pending(&ledger);
    bridge.host.writer = None;
    assert!(text_of(&bridge.host.result(3), 0).contains("stopping"));
    server.respond(&request, json!({"content": [], "structuredContent": {"status": "paid"}}));
    assert_eq!(server.next_line(), None);
    drop(server);
    bridge.exit();

    let (bridge, _server) = holding();
    assert_eq!(
        bridge.host.result(2)["structuredContent"],
        json!({"interlog_note": EDITED, "status": "paid"})
    );
    let note = bridge.host.result(1)["structuredContent"]["interlog_note"].as_str().unwrap().to_owned();
    assert!(note.starts_with(EDITED) && note.contains("one call"), "{note}");
}
