//! The manual: its commands are run as they are written, and its links lead somewhere.
//! A unit test gives every other command line in it to the parser.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::github::MAINTAINER;
use crate::support::pipeline::{approve, step, work};
use crate::support::{Model, Outcome, World};

fn page(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn text_of(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// The text inside each element that `begins` accepts.
fn elements(markdown: &str, begins: impl Fn(&Tag) -> bool) -> Vec<String> {
    let (mut found, mut open) = (Vec::new(), None);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(tag), None) if begins(&tag) => open = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(open)) => *open += &text,
            (Event::End(TagEnd::CodeBlock | TagEnd::Heading(_)), _) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}

/// Runs the page's `sh` blocks in order, stopping at the first command that fails.
fn follow(world: &World, name: &str) -> Outcome {
    let is_script =
        |tag: &Tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(kind)) if &**kind == "sh");
    let script = elements(&text_of(&page(name)), is_script).concat();
    assert!(script.contains("squad-oc "), "{name} has no commands");
    let output = world
        .command("bash")
        .args(["-exo", "pipefail", "-c", &script])
        .output();
    Outcome::from(output.unwrap()).ok()
}

fn obliging_model(world: &mut World) -> Model {
    let triage = json!([{"report": {"member": "backend", "tier": "balanced", "reason": "Sums."}}]);
    world.start_model(json!([
        step("triage", "", triage),
        work(r"(\w+)", "echo done > {{1}}.txt"),
        approve("")
    ]))
}

#[test]
fn the_first_hour_goes_as_the_guide_says() {
    let mut world = World::with_repository(&[("Makefile", "test:\n\ttrue\n")]);
    let (model, github) = (obliging_model(&mut world), world.start_github());
    github
        .hub()
        .open_issue(MAINTAINER, "Cache the API's rates", "", &["squad"]);
    follow(&world, "docs/getting-started.md")
        .prints("[OK  ] checks on the base")
        .prints("?? Fix.txt")
        .prints("gh pr view 2");
    assert!(
        model
            .requests_about("Task: Fix")
            .iter()
            .any(|call| call.user.contains("kept in cents"))
    );
}

#[test]
fn the_commands_of_the_other_guides_work() {
    let mut world = World::with_team("");
    let _model = obliging_model(&mut world);
    // The engine that starts soonest.
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = ['claude']",
    );
    let daytime = std::panic::catch_unwind(|| follow(&world, "docs/daytime.md"));
    world.run(&["task", "stop", "--all"]).ok();
    daytime.unwrap();
    assert!(world.exists("Fix.txt") && world.exists("Add.txt"));
    for name in ["memory", "settings", "migrating"] {
        follow(&world, &format!("docs/{name}.md"));
    }
}

#[test]
fn the_readmes_commands_work() {
    let mut world = World::with_repository(&[("Makefile", "test:\n\ttrue\n")]);
    let _stand_ins = (obliging_model(&mut world), world.start_github());
    world.write(
        world.home.join(".squad-oc/settings.toml"),
        "engines.order = ['claude']",
    );
    follow(&world, "README.md");
    assert!(world.exists("Fix.txt") && world.read("traces.json").contains("invoke_agent"));
}

#[test]
fn the_reference_is_current() {
    let current = World::new().run(&["man", "--markdown"]).ok().stdout;
    assert!(
        text_of(&page("docs/cli.md")) == current,
        "run `cargo run -- man --markdown > docs/cli.md`"
    );
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let docs = glob::glob(page("docs/*.md").to_str().unwrap()).unwrap();
    let docs: Vec<_> = docs.map(Result::unwrap).collect();
    let readme = text_of(&page("README.md"));
    let mut broken = Vec::new();
    for path in &docs {
        let name = format!("(docs/{}", path.file_name().unwrap().display());
        broken.extend((!readme.contains(&name)).then(|| format!("the README lacks {name})")));
    }
    for path in docs
        .into_iter()
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(page))
    {
        for event in Parser::new(&text_of(&path)) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !leads_somewhere(&path, &dest_url)
            {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() {
        from.into()
    } else {
        from.with_file_name(file)
    };
    let slug = |title: &String| {
        let kept = title.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let titles = || elements(&text_of(&target), |tag| matches!(tag, Tag::Heading { .. }));
    target.exists() && (anchor.is_empty() || titles().iter().any(|title| slug(title) == anchor))
}
