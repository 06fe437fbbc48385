//! How layouts are held and checked in types. Nothing here is an operation.

pub(crate) mod arranged;
pub(crate) mod choose;
pub(crate) mod computed;
pub(crate) mod deferred;
pub(crate) mod fallible;
pub(crate) mod flat;
pub(crate) mod form;
pub(crate) mod kind;
pub(crate) mod leaves;
pub(crate) mod list;
pub(crate) mod locate;
pub(crate) mod measure;
pub(crate) mod notation;
pub(crate) mod reach;
pub(crate) mod scramble;
pub(crate) mod sorted;
pub(crate) mod tiler;
pub(crate) mod tree;
pub(crate) mod verdict;
pub(crate) mod window;
