use std::time::Duration;

use interlog_core::model::TextMap;

use crate::otlp::{Config, Error, Protocol, ids};

/// A name that does not start with `OTEL_` is short for one that starts with `OTEL_EXPORTER_OTLP_`.
fn read(endpoint: Option<&str>, variables: &[(&str, &str)]) -> Result<Config, Error> {
    Config::read(endpoint, None, &|name| {
        let short = name.trim_start_matches("OTEL_EXPORTER_OTLP_");
        variables.iter().find(|(known, _)| *known == short).map(|(_, value)| (*value).to_owned())
    })
}

#[test]
fn endpoints_follow_the_path_rules() {
    let url = |endpoint, variables: &[(&str, &str)]| read(endpoint, variables).unwrap().url.to_string();
    let grpc = ("PROTOCOL", "gRPC");
    assert_eq!(url(None, &[("ENDPOINT", "")]), "http://localhost:4318/v1/traces");
    assert_eq!(url(None, &[grpc]), "http://localhost:4317/");
    assert_eq!(url(None, &[("ENDPOINT", "http://c:1/otlp/")]), "http://c:1/otlp/v1/traces");
    assert_eq!(url(None, &[("ENDPOINT", "http://c/v1/traces")]), "http://c/v1/traces/v1/traces");
    assert_eq!(url(None, &[("ENDPOINT", "http://a"), ("TRACES_ENDPOINT", "https://b")]), "https://b/");
    assert_eq!(url(None, &[("TRACES_ENDPOINT", "http://b/in/")]), "http://b/in/");
    assert_eq!(url(Some("http://a?k=1"), &[("TRACES_ENDPOINT", "http://b")]), "http://a/v1/traces?k=1");
    assert_eq!(url(Some("http://[::1]:9/v1/traces"), &[]), "http://[::1]:9/v1/traces");
    assert_eq!(url(Some("c:4317"), &[grpc]), "https://c:4317/");
    assert_eq!(url(Some("c:4317"), &[grpc, ("INSECURE", "TRUE")]), "http://c:4317/");
    assert_eq!(url(Some("https://c/x"), &[grpc, ("INSECURE", "true")]), "https://c/");
}

#[test]
fn the_variable_for_traces_beats_the_general_one() {
    let general = [("PROTOCOL", "grpc"), ("HEADERS", "a=1"), ("TIMEOUT", "250"), ("COMPRESSION", "gzip")];
    let config = read(None, &general).unwrap();
    assert_eq!((config.protocol, config.gzip), (Protocol::Grpc, true));
    assert_eq!(config.timeout, Some(Duration::from_millis(250)));
    let traces = [
        ("TRACES_PROTOCOL", "http/protobuf"),
        ("TRACES_HEADERS", " B = Basic%20eA== ,"),
        ("TRACES_TIMEOUT", "0"),
        ("TRACES_COMPRESSION", "none"),
    ];
    let config = read(None, &[general, traces].concat()).unwrap();
    assert_eq!((config.protocol, config.gzip, config.timeout), (Protocol::Http, false, None));
    assert_eq!((config.headers.len(), config.headers["b"].to_str().unwrap()), (1, "Basic eA=="));
}

#[test]
fn the_service_name_beats_the_resource_attribute() {
    let attributes = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=a,team=x%2Cy");
    assert_eq!(read(None, &[]).unwrap().resource["service.name"], "interlog");
    assert_eq!(read(None, &[attributes]).unwrap().resource["service.name"], "a");
    let resource = read(None, &[attributes, ("OTEL_SERVICE_NAME", "b")]).unwrap().resource;
    assert_eq!((&*resource["service.name"], &*resource["team"]), ("b", "x,y"));
}

#[test]
fn a_bad_setting_is_named_and_not_quoted() {
    for (name, value) in [
        ("HEADERS", "a=1,Bearer s3cret"),
        ("HEADERS", "Authorization: Basic s3cret=="),
        ("TRACES_HEADERS", "a=s3cret%0A"),
        ("ENDPOINT", "http://me:s3cret@c"),
        ("ENDPOINT", "c:4318"),
        ("ENDPOINT", "http://c:99999"),
        ("PROTOCOL", "http/json"),
        ("TIMEOUT", "10s"),
        ("COMPRESSION", "zstd"),
        ("CLIENT_KEY", "s3cret"),
    ] {
        let message = read(None, &[(name, value)]).err().unwrap().to_string();
        assert!(message.contains(&format!("OTEL_EXPORTER_OTLP_{name}:")), "{message}");
        assert!(!message.contains("s3cret"), "{message}");
    }
}

#[test]
fn only_a_valid_traceparent_counts() {
    let (trace, parent) = ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7");
    let read = |text: String| ids::traceparent(&TextMap::from([("traceparent".into(), text)]));
    let place = read(format!("00-{trace}-{parent}-00")).unwrap();
    assert_eq!(u128::from_be_bytes(place.trace), 0x4bf9_2f35_77b3_4da6_a3ce_929d_0e0e_4736);
    assert_eq!(place.parent.map(u64::from_be_bytes), Some(0x00f0_67aa_0ba9_02b7));
    assert_eq!(read(format!("01-{trace}-{parent}-01-more")), Some(place));
    for invalid in [
        format!("00-{trace}-{parent}-01-more"),
        format!("ff-{trace}-{parent}-01"),
        format!("00-{}-{parent}-01", trace.to_uppercase()),
        format!("00-{:032}-{parent}-01", 0),
        format!("00-{trace}-{:016}-01", 0),
        format!("00-{trace}-{parent}-+1"),
        format!("00-{trace}-{parent}"),
        "é".repeat(30),
    ] {
        assert_eq!(read(invalid.clone()), None, "{invalid}");
    }
}
