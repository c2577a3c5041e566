//! The crate that `docs/tutorial.md` builds.

mod main;

#[test]
fn the_tutorial_shows_a_program_that_works() {
    let page = include_str!("../../../docs/tutorial.md");
    assert!(page.contains(include_str!("tutorial/main.rs")));
    assert!(page.contains(include_str!("tutorial/plans.rules")));
    main::main().unwrap();
}
