//! Rosters as the original Squad, the Go tool and people write them.

use super::*;

#[track_caller]
fn check(roster: &str, names: &[&str]) {
    let world = World::new();
    for text in [
        roster.to_owned(),
        roster.replace('\n', "\r"),
        format!("\u{feff}{}", roster.replace('\n', "\r\n")),
    ] {
        world.write(ROSTER, text);
        assert_eq!(members(&world, "name"), names, "{roster}");
    }
}

#[test]
fn the_roster_is_found_under_any_usual_heading_or_none() {
    for heading in [
        "## Members\n",
        "## Team Roster\nOn duty:\n",
        "## 🤖 AGENTS\n\n",
        "Roster\n---\n",
        "### The cast\n",
        "# Our team\n",
        "",
    ] {
        check(
            &format!("{heading}| Name | Role |\n|:---|:--:|\n| Ivy | Lead |"),
            &["Ivy"],
        );
    }
}

#[test]
fn tables_may_be_loosely_typed() {
    for table in [
        "| STATUS | role | **Agent** |\n|-|-|-|\n| active | Lead | Ivy |\n| | | |\n| | Dev | Oak |",
        "Name | Role\n--- | ---\nIvy | Lead\nOak | Dev",
        "| Name | Role | Status |\n|---|\n| Ivy | Lead |\n\n| Oak | Dev | Active | extra |",
        "| Nom | Rôle |\n|-|-|\n| Ivy | Chef |\n| Oak | Dév |",
        "| Ivy | Lead |\n| Oak | Dev |",
        "> | Name | Role |\n> |-|-|\n> | Ivy | Lead |\n> | Oak | Dev |",
        "| Name | Role |\n|-|-|\n| 🏗️ **Ivy** | Lead |\n<!-- on trial -->\n| \u{fffd} [Oak](https://example.com) 🔧 | Dev |",
        "### Core\n| Name | Role |\n|-|-|\n| Ivy | Lead |\n### Support\n| Name | Role |\n|-|-|\n| Oak | Dev |",
    ] {
        check(
            &format!("# Team\n\n## Members\n\n{table}\n"),
            &["Ivy", "Oak"],
        );
    }
}

const MIXED: &str = "# Orchard\n\n## Coordinator\n| Name | Role |\n|-|-|\n| Owl | Lead (Coordinator) |\n\n\
    ## Members\n| Name | Role | Charter | Status |\n|-|-|-|-|\n\
    | Ivy | Release Coordinator | [charter](agents/ivy/charter.md) | 🔍 Reviewer |\n\
    | Zoë | Human Factors | .squad/agents/zoe/charter.md | Active (was inactive) |\n\
    | Plan | Planner | — | Silent |\n\
    | Owner | Product | — | 👤 Human |\n\
    | @copilot | Coding Agent | — | Active |\n\
    | Elm | Docs | `.squad/agents/elm/charter.md` | 🚫 Inactive |\n\
    | Ralph | Work Monitor | — | 🔄 Monitor |\n\n\
    ```\n| Name | Role |\n|-|-|\n| Example | Dev |\n```\n\n\
    ## Human Members\n| Name | Role |\n|-|-|\n| Visitor | Safety |\n\n\
    ## Alumni\n| Name | Role | Charter |\n|-|-|-|\n| Ash | Dev | `.squad/agents/_alumni/ash/charter.md` |\n\n\
    ## Standing Roles\n| Role | Charter |\n|-|-|\n| Archivist | `.squad/agents/archivist/charter.md` |\n\n\
    ## Projects\n| Name | Status |\n|-|-|\n| Cider | Active |\n\n\
    ## Role Updates\n| Agent | Previous Role | New Role |\n|-|-|-|\n| Elm | Docs | — |\n";

#[test]
fn humans_copilot_and_the_retired_never_become_agents() {
    check(MIXED, &["Ivy", "Zoë", "Plan", "Ralph", "Archivist"]);
    let world = World::new();
    world.write(ROSTER, MIXED);
    world.run(&["init"]).ok();
    let files = world.files();
    let agents = files
        .keys()
        .filter_map(|path| path.strip_prefix(".opencode/agents/"));
    assert_eq!(
        agents.collect::<Vec<_>>(),
        [
            "archivist.md",
            "ivy.md",
            "ralph.md",
            "squad-plan.md",
            "squad.md",
            "zoe.md"
        ]
    );
    assert_eq!(world.read(ROSTER), MIXED);
    refused(&world, &["cast", "--add", "Elm"], 1, "line 16");
}

#[test]
fn rows_that_point_outside_are_reported_and_never_written() {
    let world = new_team();
    let rows = "| Up | Dev | `.squad/agents/../../src/charter.md` |\n| Deep | Dev | `agents/x/../../../y.md` |\n| ../x | Dev |\n| Tester |";
    edit(&world, ROSTER, "| Tester |", rows);
    let before = world.files();
    world
        .run(&["status"])
        .ok()
        .warns("team.md:18: Up")
        .warns("team.md:19: Deep")
        .warns("team.md:20: ../x");
    world.run(&["recast"]).ok();
    world.run(&["init"]).ok();
    assert!(world.files() == before);
}

#[test]
fn the_older_folder_works_as_it_stands_and_stays_the_team() {
    let world = World::new();
    world.write(".ai-team/team.md", "## Members\n| Name | Role | Charter |\n|-|-|-|\n| Ivy | Lead | .ai-team/agents/ivy/charter.md |\n");
    world.write(
        ".ai-team/routing.md",
        "| Work Type | Route To |\n|-|-|\n| Grafting | Ivy |\n",
    );
    world.write(
        ".ai-team/agents/ivy/history.md",
        "## Learnings\nPrune in winter.\n",
    );
    assert_eq!(routed(&world, "Graft the pears"), "Ivy");

    let before = world.files();
    world.run(&["init"]).ok();
    let after = world.files();
    assert!(before.iter().all(|(path, bytes)| after[path] == *bytes));
    assert!(!world.exists(ROSTER) && !world.exists(".ai-team/agents/ivy/knowledge.md"));
    world
        .run(&["charter", "ivy"])
        .ok()
        .prints("Prune in winter");
    world.run(&["cast", "--add", "Docs"]).ok();
    assert!(
        world
            .read(".ai-team/team.md")
            .contains("`.ai-team/agents/docs/charter.md`")
    );
}

#[test]
fn a_file_without_a_roster_gets_a_plain_message_and_prunes_nothing() {
    let world = new_team();
    world.write(ROSTER, "# Team\n\nTo be decided.");
    world.run(&["status"]).ok().prints("No members are listed");
    refused(&world, &["recast"], 1, "no table of members");
    refused(&world, &["upgrade"], 1, "no table of members");
}

#[test]
fn a_missing_linked_folder_or_damaged_config_stops_everything() {
    let world = new_team();
    for (config, cause) in [
        (
            r#"{"linkPath": "../gone"}"#,
            "linked team folder ../gone is missing",
        ),
        (r#"{"externalPath": "../gone"}"#, "external team folder"),
        (r#"{"version": 1,"#, "config.json"),
        (r#"{"version": 9}"#, "newer squad-oc"),
    ] {
        world.write(".squad/config.json", config);
        for command in [
            &["status"][..],
            &["recast"],
            &["init"],
            &["cast", "--add", "Docs"],
        ] {
            refused(&world, command, 1, cause);
        }
    }
}

#[test]
fn a_roster_in_a_legacy_encoding_is_never_rewritten() {
    let world = new_team();
    world.write(
        ROSTER,
        b"## Members\n| Name | Role |\n|-|-|\n| Ren\xe9e | Lead |\n",
    );
    world.run(&["status"]).ok().warns("UTF-8");
    refused(&world, &["cast", "--add", "Docs"], 1, "not valid UTF-8");
}

#[test]
fn a_folder_is_found_whatever_its_case_or_accents() {
    let world = World::new();
    world.write(ROSTER, "| Name | Role | Charter |\n|-|-|-|\n| Ivy | Dev | agents/Ivy/charter.md |\n| Zoë | Dev | |\n");
    for id in ["ivy", "zoe"] {
        world.write(format!(".squad/agents/{id}/charter.md"), "Prunes.");
        world.run(&["charter", id]).ok().prints("Prunes.");
    }
}

#[test]
fn a_table_without_outer_pipes_may_follow_prose() {
    check(
        "## Members\nThe crew | all of it.\nName | Role\n--- | ---\nAda | Lead\nBo | Tester\n",
        &["Ada", "Bo"],
    );
}

#[test]
fn a_status_that_denies_work_makes_no_agent() {
    check(
        "## Members\n| Name | Role | Status |\n|-|-|-|\n| Ada | Lead | Active, not on hold |\n\
         | Bo | Dev | Not active |\n| Cy | Dev | ⏸️ Paused |\n| Di | Dev | On hold |\n| TBD | Dev | Vacant |\n",
        &["Ada"],
    );
}

#[test]
fn members_in_a_list_are_reported_with_their_line() {
    let world = World::new();
    world.write(ROSTER, "# Team\n\n## Members\n\n- Ada, Lead\n");
    let status = world.run(&["status"]).ok();
    status.warns("team.md:3: members are read only from a table");
}

#[test]
fn a_member_keeps_the_folder_that_has_capitals() {
    let world = World::new();
    world.write(
        ROSTER,
        "## Members\n| Name | Role | Charter |\n|-|-|-|\n| Ada | Lead | |\n",
    );
    world.write(".squad/agents/Ada/charter.md", "Leads well.");
    world.write(".squad/agents/Rai/charter.md", "Reviews well.");
    world.run(&["cast", "--add", "Rai"]).ok();
    world.run(&["charter", "ada"]).ok().prints("Leads well.");
    world.run(&["charter", "rai"]).ok().prints("Reviews well.");
    assert!(world.read(ROSTER).contains("agents/Rai/charter.md"));
}
