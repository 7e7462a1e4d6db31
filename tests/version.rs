use crate::support::World;

#[test]
fn every_spelling_gives_the_number() {
    let world = World::new();
    let number = env!("CARGO_PKG_VERSION");
    assert_eq!(world.run(&["-v"]).ok().stdout, format!("{number}\n"));
    assert_eq!(world.run(&["--version"]).ok().stdout, format!("{number}\n"));
    assert_eq!(
        world.run(&["version"]).ok().stdout,
        format!("squad-oc {number}\n")
    );
    assert_eq!(
        world.run(&["version", "--json"]).ok().json()["version"],
        number
    );
}

#[test]
fn an_unknown_command_is_a_usage_error() {
    World::new().run(&["frobnicate"]).fails(2, "frobnicate");
}
