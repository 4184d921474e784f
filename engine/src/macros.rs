//! Shorthands for errors and option structs.

#[doc(hidden)]
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::InvalidInput, format!($($message)*))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! not_found {
    ($($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::NotFound, format!($($message)*))
    };
}

macro_rules! corrupt {
    ($($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::Corrupt, format!($($message)*))
    };
}

/// An option struct that can grow: public fields, `new`, and a chaining setter for each field.
///
/// A field of the shape `Mark` is a bool whose setter also sets `is_marked`. `Count` and `Counts`
/// take `usize` itself, since a literal does not fit `impl Into<usize>`. The `hidden` fields are for
/// this workspace's own tools.
macro_rules! options {
    (
        $(#[$doc:meta])*
        $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $shape:ident $(<$ty:ty>)?,)*
        }
        $(hidden {
            $($(#[$hidden_doc:meta])* $hidden:ident: $hidden_ty:ty,)*
        })?
    ) => {
        #[derive(Debug, Clone, Default)]
        $(#[$doc])*
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: options!(@type $shape $($ty)?),)*
            $($($(#[$hidden_doc])* #[doc(hidden)] pub $hidden: $hidden_ty,)*)?
        }

        impl $name {
            /// The defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(options!(@setter $(#[$field_doc])* $field $shape $($ty)?);)*
        }
    };

    // A field's type, by its shape.
    (@type bool) => { bool };
    (@type Mark) => { bool };
    (@type Count) => { Option<usize> };
    (@type Counts) => { Option<Vec<usize>> };
    (@type Option $ty:ty) => { Option<$ty> };
    (@type List $ty:ty) => { Option<Vec<$ty>> };

    // A field's setter, by its shape.
    (@setter $(#[$doc:meta])* $field:ident bool) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: bool) -> Self {
            self.$field = $field;
            self
        }
    };
    (@setter $(#[$doc:meta])* $field:ident Mark) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: bool) -> Self {
            self.$field = $field;
            self.is_marked = true;
            self
        }
    };
    (@setter $(#[$doc:meta])* $field:ident Count) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: usize) -> Self {
            self.$field = Some($field);
            self
        }
    };
    (@setter $(#[$doc:meta])* $field:ident Counts) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: impl IntoIterator<Item = usize>) -> Self {
            self.$field = Some($field.into_iter().collect());
            self
        }
    };
    (@setter $(#[$doc:meta])* $field:ident Option $ty:ty) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: impl Into<$ty>) -> Self {
            self.$field = Some($field.into());
            self
        }
    };
    (@setter $(#[$doc:meta])* $field:ident List $ty:ty) => {
        $(#[$doc])*
        pub fn $field(mut self, $field: impl IntoIterator<Item = impl Into<$ty>>) -> Self {
            self.$field = Some($field.into_iter().map(Into::into).collect());
            self
        }
    };
}
