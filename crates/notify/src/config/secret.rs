//! Secrets come from a variable or a file, and no error quotes one.

use std::fs::File;
use std::io::Read;

use interlog_core::policy::Fault;
use toml::Spanned;

use super::Reader;
use super::written::Text;

const MOST_BYTES: u64 = 8 << 10;

impl Reader<'_> {
    /// The value of `KEY_env` or `KEY_file`, at the place of whichever is given.
    pub(super) fn secret(
        &self,
        key: &str,
        env: &Text,
        file: &Text,
    ) -> Result<Option<Spanned<String>>, Fault> {
        let (place, value) = match (env, file) {
            (None, None) => return Ok(None),
            (Some(_), Some(file)) => {
                return self.refuse(file, format!("give `{key}_env` or `{key}_file`, not both"));
            }
            (Some(name), None) => (name, self.variable(key, name)?),
            (None, Some(path)) => (path, self.file(key, path)?),
        };
        match value.trim_start_matches('\u{FEFF}').trim() {
            "" => self.refuse(place, format!("the {key} there is empty")),
            value if value.contains(char::is_control) => self.refuse(
                place,
                format!("the {key} there has a line break or another control character in it"),
            ),
            value => Ok(Some(Spanned::new(place.span(), value.to_owned()))),
        }
    }

    fn variable(&self, key: &str, name: &Spanned<String>) -> Result<String, Fault> {
        // Anything but a usual name may be the secret itself.
        let is_usual =
            name.as_ref().bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_');
        match (self.variable)(name.as_ref()) {
            Some(value) => Ok(value),
            None if is_usual => self.refuse(name, format!("the variable {} is not set", name.as_ref())),
            None => self
                .refuse(name, format!("no such variable is set; `{key}_env` takes its name, not its value")),
        }
    }

    fn file(&self, key: &str, path: &Spanned<String>) -> Result<String, Fault> {
        let mut text = String::new();
        match File::open(self.folder.join(path.as_ref()))
            .and_then(|it| it.take(MOST_BYTES + 1).read_to_string(&mut text))
        {
            Ok(bytes) if bytes as u64 <= MOST_BYTES => Ok(text),
            Ok(_) => self.refuse(path, format!("the file in `{key}_file` has more than {MOST_BYTES} bytes")),
            Err(error) => self.refuse(path, format!("the file in `{key}_file` cannot be read: {error}")),
        }
    }
}
