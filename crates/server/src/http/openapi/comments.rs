//! The protos' comments, each as one line.

use prost_reflect::{FieldDescriptor, FileDescriptor, ServiceDescriptor};

/// What marks a string that holds a JSON value, here as for the SDKs' generators.
const JSON_TEXT: &str = "JSON text";

pub(super) fn at(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let comment = locations.find(|location| location.path == path).map(|it| it.leading_comments());
    Vec::from_iter(comment.unwrap_or_default().split_whitespace()).join(" ")
}

pub(super) fn of_service(service: &ServiceDescriptor) -> String {
    at(&service.parent_file(), service.path())
}

/// Over HTTP a JSON value is no text.
pub(super) fn of_field(field: &FieldDescriptor) -> String {
    at(&field.parent_file(), field.path()).replace(JSON_TEXT, "JSON")
}

pub(super) fn is_json(field: &FieldDescriptor) -> bool {
    at(&field.parent_file(), field.path()).contains(JSON_TEXT)
}
