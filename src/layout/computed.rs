//! Keeping the formulas of result types out of the documentation.

/// Stands, in this documentation only, for a type that the compiler works out from these parameters.
#[cfg(doc)]
pub struct Computed<Parameters>(core::marker::PhantomData<Parameters>);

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
        pub type $Name<$($Parameter $(= $Default)?),+> = $crate::layout::results::Computed<($($Parameter),+)>;

        // What the formula imports must not count as unused.
        #[cfg(doc)]
        const _: () = {
            type _Formula<$($Parameter),+> = $Formula;
        };
    )+};
}
pub(crate) use computed;
