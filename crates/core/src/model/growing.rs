//! Structs to which a later release may add a field.

/// Gives each struct a hidden field, so that no program outside can name them all.
macro_rules! growing {
    ($($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* })+) => {$(
        $(#[$meta])*
        pub struct $name {
            $($fields)*
            #[doc(hidden)]
            #[serde(skip)]
            pub _non_exhaustive: (),
        }
    )+};
}

pub(super) use growing;
