//! Tests of the store.
#![cfg(test)]

mod contract;
mod crashes;
mod file;
mod keys;
mod postgres;
