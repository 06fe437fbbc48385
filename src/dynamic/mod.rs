//! Layouts of run-time rank.
