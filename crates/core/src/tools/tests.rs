use super::*;
use crate::model::{ElicitationKind, Feedback, ToolRequested};
use crate::{Limits, form, input_schema};

fn tool(name: &str) -> Tool {
    built_in().into_iter().find(|tool| tool.name == name).unwrap()
}

#[test]
fn each_example_fits_its_schema_and_renders() {
    for (name, kind) in
        [(REQUEST_INPUT, ElicitationKind::Form), (ASK_USER_QUESTION, ElicitationKind::Questions)]
    {
        let Tool { description, input_schema, .. } = tool(name);
        let example: Json =
            description.lines().find_map(|line| line.strip_prefix("Example: ")).unwrap().parse().unwrap();
        assert_eq!(input_schema::validate(&input_schema, &example), Ok(()));
        assert!(input_schema::validate(&input_schema, &Json::empty_object()).is_err());
        assert!(!form::read(kind, &example, &Limits::DEFAULT).unwrap().fields.is_empty());
    }
}

#[test]
fn request_input_teaches_every_format_and_the_reserved_prefix() {
    let description = tool(REQUEST_INPUT).description;
    assert!(form::FieldFormat::ALL.iter().all(|format| description.contains(format.as_str())));
    assert!(description.contains(form::DEGRADED_PREFIX.trim_end_matches([' ', '—'])));
}

#[test]
fn the_meta_tools_take_the_data_of_their_events() {
    let request = ToolRequested {
        name: "n".into(),
        description: "d".into(),
        example_call: Some("e".into()),
        ..Default::default()
    };
    assert_eq!(
        input_schema::validate(&tool(REQUEST_TOOL).input_schema, &Json::of(&request).unwrap()),
        Ok(())
    );
    for &rating in crate::model::Rating::ALL {
        let feedback = Feedback {
            rating,
            tool: Some("t".into()),
            part: Some(1),
            note: Some("n".into()),
            _non_exhaustive: (),
        };
        assert_eq!(
            input_schema::validate(&tool(AGENT_FEEDBACK).input_schema, &Json::of(&feedback).unwrap()),
            Ok(())
        );
    }
}
