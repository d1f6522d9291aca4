//! The driver against one PostgreSQL holding everything: one module a topic, in one binary so that it links once.

mod bad_input;
mod caching;
mod check;
mod common;
mod conformance;
mod dynamic_filter;
mod hints;
mod history;
mod large_reads;
mod less_read;
mod locales;
mod moments;
mod one_space;
mod own_types;
mod plans;
mod production;
mod random;
mod refusals;
mod shards;
mod sharing;
mod spilling;
mod writes;
