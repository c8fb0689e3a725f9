//! The golden wire fixtures in `tests/wire`, which the Python and TypeScript tests assert too.

use std::collections::BTreeSet;
use std::fs;

use interlog_core::json::Node;
use interlog_core::model::{Error, Event, EventType, Json, NewEvent, Part, Update, View};
use interlog_proto::{Convert, v1};
use prost::Message;

struct Fixture {
    name: String,
    message: String,
    hex: String,
    /// Compact, with its keys in order and its numbers as written.
    json: Json,
}

fn fixtures() -> Vec<Fixture> {
    let mut all = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wire")).unwrap() {
        let file = Json::new(fs::read_to_string(entry.unwrap().path()).unwrap()).unwrap();
        let Node::Array(items) = file.node().unwrap() else { panic!("a fixture file holds a list") };
        all.extend(items.iter().map(|item| {
            let text = |key| item.get(key).unwrap().as_str().unwrap().to_owned();
            let json = Json::from(item.get("json").unwrap());
            Fixture { name: text("name"), message: text("message"), hex: text("hex"), json }
        }));
    }
    all
}

impl Fixture {
    /// Checks both ways: JSON to bytes, and bytes to JSON.
    fn check<P: Message + Default, T: Convert<P>>(&self, read: fn(&Json) -> T, write: fn(&T) -> Json) {
        let bytes = read(&self.json).into_proto().encode_to_vec();
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, self.hex, "{}", self.name);
        let decoded = T::from_proto(P::decode(bytes.as_slice()).unwrap()).unwrap();
        assert_eq!(write(&decoded).as_str(), self.json.as_str(), "{}", self.name);
    }
}

#[test]
fn bytes_and_json_agree_with_the_core_types() {
    for fixture in fixtures() {
        macro_rules! check {
            ($name:ident, $read:expr) => {
                fixture.check::<v1::$name, $name>($read, |value| Json::of(value).unwrap())
            };
            ($name:ident) => {
                check!($name, |json| json.read().unwrap())
            };
        }
        match fixture.message.as_str() {
            "interlog.v1.NewEvent" => check!(NewEvent, |json| NewEvent::from_json(json.as_str()).unwrap()),
            "interlog.v1.Event" => check!(Event),
            "interlog.v1.Part" => check!(Part),
            "interlog.v1.View" => check!(View),
            "interlog.v1.Update" => check!(Update),
            "interlog.v1.Error" => check!(Error),
            other => panic!("no core type is known for {other}"),
        }
    }
}

#[test]
fn every_type_of_event_has_a_fixture_going_in_and_as_stored() {
    let names: BTreeSet<_> = fixtures().into_iter().map(|fixture| fixture.name).collect();
    for kind in EventType::ALL {
        for form in ["new", "stored"] {
            assert!(names.contains(&format!("{form} {kind}")), "add the fixture \"{form} {kind}\"");
        }
    }
}
