//! What users see when they print things.

use pawl_core::{Algorithm, ClaimRefused, Decision, Error, Quota, Refusal, Table, TableConfig};

#[test]
fn a_refusal_says_its_cause_and_place() {
    let nothing = Decision::default();
    let claim = ClaimRefused { index: 3, refusal: Refusal::Limited(nothing) };
    assert_eq!(claim.to_string(), "claim 3: the limit is reached");
    assert_eq!(Refusal::Never(nothing).to_string(), "no wait can satisfy this cost");
    assert_eq!(Refusal::from(Error::Period).to_string(), "the period is zero");
    let text = Quota::parse(Algorithm::TokenBucket, "10Mb/s").unwrap_err();
    assert_eq!(text.to_string(), format!("{} (at byte 2)", Error::TextBits));
}

#[test]
fn debug_output_shows_a_word_but_not_a_tables_seed() {
    let table = Table::allocate(TableConfig::new(Quota::permits(1), 8), 0).unwrap();
    assert_eq!(format!("{table:?} {:?}", table.key("ada")), "Table { .. } Limiter(Key { .. })");
    assert_eq!(format!("{:?}", crate::opening::words([7])), "[7]");
}
