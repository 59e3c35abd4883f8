//! The [`settings!`] macro, which declares a table of the config with one row for each setting.
//!
//! From the rows it makes the struct, its defaults, its parser, and the [`SettingKey`]s that `config`, the reference
//! and the completions list. To add a setting, add a row and use its field.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// One setting as users see it: its name, its default and its explanation.
#[derive(Clone, Copy, Debug)]
pub struct SettingKey {
    /// The key with its table, as in `verify.judge`.
    pub name: &'static str,
    /// The default as TOML. Empty if there is none.
    pub default: &'static str,
    /// The row's doc comment, each line of which begins with a space.
    pub doc: &'static str,
}

impl SettingKey {
    /// The setting's explanation, as `config` and the reference print it.
    pub fn meaning(&self) -> &'static str {
        self.doc.trim_start()
    }
}

/// Declares a table of the config, as in `pub struct VerifySettings in "verify" { rows }` for `[verify]`.
///
/// A row is the setting's explanation as a doc comment, and then `field: Type = "default", parser;`. The parser is a
/// function of the kind that serde's `deserialize_with` takes, such as [`any`].
///
/// - The default is TOML, and goes through the parser. A row without one gets the type's `Default`.
/// - `=> function` at the end of a row adjusts its default.
/// - `field as "name"` gives the key another name than the field's.
/// - A block `with { field: Type = value, }` adds fields that are not settings.
macro_rules! settings {
    (
        $(#[doc = $about:literal])*
        pub struct $table:ident in $prefix:literal {$(
            $(#[doc = $meaning:literal])+
            $field:ident $(as $name:literal)?: $kind:ty $(= $default:literal)?, $parser:path $(=> $adjust:expr)?;
        )+}
        $(with {$($(#[doc = $extra_about:literal])* $extra:ident: $extra_kind:ty = $extra_value:expr,)+})?
    ) => {
        $(#[doc = $about])*
        #[derive(Clone, Debug)]
        pub struct $table {
            $($(#[doc = $meaning])+ pub $field: $kind,)+
            $($($(#[doc = $extra_about])* pub $extra: $extra_kind,)+)?
            /// The keys that the config file sets, as opposed to those left at their defaults.
            pub written: Vec<&'static str>,
        }

        impl $table {
            /// Every setting of this table, in the order of its rows.
            pub const KEYS: &[$crate::terms::settings::SettingKey] = &[$($crate::terms::settings::SettingKey {
                name: concat!($prefix, ".", settings!(@name $field $($name)?)),
                default: concat!($($default)?),
                doc: concat!($($meaning),+),
            }),+];

            /// Copies from `stronger` each setting that its config file sets, and leaves the others as they are.
            #[allow(dead_code, reason = "only some tables can be set by a project too")]
            pub fn take_written(&mut self, stronger: &Self) {
                $(if stronger.written.contains(&concat!($prefix, ".", settings!(@name $field $($name)?))) {
                    self.$field.clone_from(&stronger.$field);
                })+
            }
        }

        impl Default for $table {
            fn default() -> Self {
                Self {
                    $($field: settings!(@adjust settings!(@default $parser $(, $default)?) $(, $adjust)?),)+
                    $($($extra: $extra_value,)+)?
                    written: Vec::new(),
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $table {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(field_identifier)]
                #[allow(non_camel_case_types, reason = "each is named as its field is")]
                enum Name {
                    $($(#[serde(rename = $name)])? $field,)+
                }

                struct TableVisitor;

                impl<'de> serde::de::Visitor<'de> for TableVisitor {
                    type Value = $table;

                    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        formatter.write_str(concat!("a table, as in [", $prefix, "]"))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut entries: A) -> Result<$table, A::Error> {
                        let mut table = $table::default();
                        while let Some(name) = entries.next_key()? {
                            match name {
                                $(Name::$field => {
                                    struct Parsed($kind);
                                    impl<'de> serde::Deserialize<'de> for Parsed {
                                        fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                                            $parser(source).map(Self)
                                        }
                                    }
                                    table.$field = entries.next_value::<Parsed>()?.0;
                                    table.written.push(concat!($prefix, ".", settings!(@name $field $($name)?)));
                                })+
                            }
                        }
                        Ok(table)
                    }
                }

                source.deserialize_map(TableVisitor)
            }
        }
    };
    (@name $field:ident) => { stringify!($field) };
    (@name $field:ident $name:literal) => { $name };
    (@default $parser:path) => { Default::default() };
    (@default $parser:path, $default:literal) => {
        toml::de::ValueDeserializer::parse($default).and_then($parser).expect("a test reads every default")
    };
    (@adjust $value:expr) => { $value };
    (@adjust $value:expr, $adjust:expr) => { $adjust($value) };
}
pub(crate) use settings;

/// The parser for a setting that takes any value of its type.
pub fn any<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<T, D::Error> {
    T::deserialize(source)
}

/// The building block of a parser with rules of its own: reads a `Raw` value, and passes it through `check`. Checking
/// while the file is parsed lets an error name the line.
pub fn checked<'de, D: Deserializer<'de>, Raw: Deserialize<'de>, T>(
    source: D,
    check: impl FnOnce(Raw) -> anyhow::Result<T>,
) -> Result<T, D::Error> {
    check(Raw::deserialize(source)?).map_err(D::Error::custom)
}
