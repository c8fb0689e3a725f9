//! Characters that are split across deltas.

use super::*;

fn delta(id: usize, units: &[u16]) -> AppendRequest {
    let escaped: String = units.iter().map(|unit| format!(r"\u{unit:04x}")).collect();
    let json = format!(r#"{{"id":"{id}","type":"text","data":{{"message_id":"m","delta":"{escaped}"}}}}"#);
    AppendRequest::new("s", [NewEvent::from_json(&json).unwrap()])
}

#[test]
fn a_text_arrives_whole_wherever_it_is_cut_and_whenever_the_server_restarts() {
    let text = "😀😀a\\ud83d\u{FFFD}𝄞";
    let units: Vec<_> = text.encode_utf16().collect();
    for size in 1..units.len() {
        let pieces: Vec<_> = units.chunks(size).flat_map(|piece| [piece, &[]]).collect();
        let mut world = World::new();
        for (id, piece) in pieces.iter().enumerate() {
            world.submit("ada", delta(id, piece)).unwrap();
            world = World::replaying(&world.log);
            assert!(world.submit("ada", delta(id, piece)).unwrap().results[0].duplicate);
        }
        assert_eq!(world.part(1).text.unwrap(), text, "{size}");
        let mut copy = Session::new("s");
        world.log.iter().for_each(|event| copy.import(event, &world.limits, world.now).unwrap());
    }
}

#[test]
fn a_half_with_no_other_costs_only_itself() {
    let mut world = World::new();
    for (id, piece) in [&[0xDE00, 97, 0xD83D, 98, 0xD83D][..], &[99], &[0xDE00]].into_iter().enumerate() {
        world.submit("ada", delta(id, piece)).unwrap();
    }
    assert_eq!(world.part(1).text.unwrap(), "\u{FFFD}a\u{FFFD}bc\u{FFFD}");
    for (field, half) in [("low_surrogate", 65), ("high_surrogate", 65), ("low_surrogate", 0xDE00)] {
        assert_eq!(
            world.refused(json!([{"text": {"message_id": "m", "delta": "x", field: half}}])),
            Reason::InvalidEvent
        );
    }
}
