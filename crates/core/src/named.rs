//! Enums whose variants have one public name, in JSON, on the command line and in messages.

/// A name that belongs to no variant.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not one of {}", .known.join(", "))]
pub struct UnknownName {
    pub(crate) given: String,
    pub(crate) known: &'static [&'static str],
}

/// A list that ends in `..` may grow. Its hidden variant stands for any later name, and is never parsed.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        named_enum! { @ $(#[$meta])* $name { $($(#[$variant_meta])* $variant = $text),+ } }
    };
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal,)+ .. }) => {
        named_enum! { @ $(#[$meta])* $name { $($variant = $text),+ } Unrecognized }
    };
    (
        @ $(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ }
        $($later:ident)?
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
            $(#[doc(hidden)] #[serde(other, rename = "unrecognized")] $later,)?
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The public name.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                    $(Self::$later => "unrecognized",)?
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::named::UnknownName;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err($crate::named::UnknownName { given: text.to_owned(), known: &[$($text),+] }),
                }
            }
        }
    };
}

pub(crate) use named_enum;
