//! Keeping the formulas of result types out of the documentation.

/// Stands, in the documentation only, for a type that the compiler works out from these parameters.
#[cfg(doc)]
pub type Computed<Parameters> = <Parameters as StandIn>::Type;

/// rustdoc checks the bounds in signatures, and this type meets them all.
#[cfg(doc)]
pub trait StandIn {
    type Type;
}
#[cfg(doc)]
impl<Parameters> StandIn for Parameters {
    type Type = crate::layout::Layout<(), ()>;
}

/// Declares public type aliases. rustdoc would expand their formulas into pages of private names.
macro_rules! computed {
    ($(
        $(#[$documentation:meta])*
        pub type $Name:ident<$($Parameter:ident $(= $Default:ty)?),+> = $Formula:ty;
    )+) => {$(
        $(#[$documentation])*
        #[cfg(not(doc))]
        pub type $Name<$($Parameter $(= $Default)?),+> = $Formula;

        $(#[$documentation])*
        #[cfg(doc)]
        #[allow(unused_parens)]
        pub type $Name<$($Parameter $(= $Default)?),+> = $crate::layout::results::Computed<($($Parameter),+)>;

        // What the formula imports must not count as unused.
        #[cfg(doc)]
        const _: () = {
            type _Formula<$($Parameter),+> = $Formula;
        };
    )+};
}
pub(crate) use computed;
