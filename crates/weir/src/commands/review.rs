//! `weir review` and `weir approve`.

use std::io::{self, IsTerminal};

use http::Method;
use serde_json::{Value, json};
use weir_admin::{ControlClient, segment};
use weir_config::Editor;
use weir_gateway::{Approval, Change, Review, Shown, visible};

use super::scan::{note_other_projects, show_finding};
use crate::cli::Globals;
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::project::{Place, ProjectArg, label};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  weir review\n  weir review files")]
pub(crate) struct ReviewArgs {
    /// Only this server
    server: Option<String>,
    #[command(flatten)]
    project: ProjectArg,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  weir review files\n  weir approve files\n  weir approve files read_file")]
pub(crate) struct ApproveArgs {
    server: String,
    /// Only these tools, by the server's own names
    #[arg(value_name = "TOOL")]
    tools: Vec<String>,
    /// Approve nothing unless the changes are those of the review that printed this digest
    #[arg(long)]
    digest: Option<String>,
    #[command(flatten)]
    project: ProjectArg,
}

pub(crate) async fn review(args: &ReviewArgs, globals: &Globals) -> Result {
    let place = args.project.place()?;
    let route =
        place.route(args.server.as_ref().map_or("review".into(), |it| format!("review?server={}", segment(it))));
    let needed = |_: &_| args.server.clone().map(|server| vec![server]);
    let reviews: Vec<Review> = globals
        .with_gateway(&place, needed, async |control| Ok(control.request(Method::POST, &route, None).await?))
        .await?;
    if args.server.is_none() {
        note_other_projects(&place, globals);
    }
    if globals.json {
        return output::json(&reviews);
    }
    if reviews.is_empty() {
        return output::line("No tool has changed.");
    }
    for Review { server, project, changes, .. } in &reviews {
        let flag =
            project.as_deref().map(|project| format!(" --project {}", weir_os::quote(project))).unwrap_or_default();
        let command =
            globals.command_line(&format!("approve {} --digest {}{flag}", weir_os::quote(server), digest(changes)));
        let server = &label(server, project.as_deref());
        changes.iter().try_for_each(|change| show(server, change))?;
        output::line(match changes.iter().filter(|change| change.is_held).count() {
            0 => format!("New and changed tools of {server} are served. To accept these changes: {command}\n"),
            held => {
                format!("{server} has {} held. To serve these changes: {command}\n", output::count(held, "definition"))
            }
        })?;
    }
    Ok(())
}

pub(crate) async fn approve(args: &ApproveArgs, globals: &Globals) -> Result {
    let ApproveArgs { server, tools, digest, project } = args;
    let place = project.place()?;
    if tools.is_empty() && digest.is_none() && release(server, &place, globals)? {
        globals.put_edit_in_force().await;
        return Ok(());
    }
    let route = place.route(format!("servers/{}/approve", segment(server)));
    let approve = async |control: &ControlClient| {
        let body = match digest {
            Some(digest) => json!({ "shown": reviewed(control, &place, args, digest, globals).await? }),
            None if io::stdin().is_terminal() && !globals.json => confirmed(control, &place, args).await?,
            None => json!({ "tools": tools }),
        };
        Ok(control.request(Method::POST, &route, Some(body.to_string())).await?)
    };
    let approval: Approval = globals.with_gateway(&place, |_| Some(vec![server.clone()]), approve).await?;
    if globals.json {
        output::json(&approval)?;
    } else {
        approval.approved.iter().filter(|_| !approval.was_reviewed).try_for_each(|change| show(server, change))?;
        output::line(format_args!("Approved {} of {server}.", output::count(approval.approved.len(), "change")))?;
    }
    if approval.overtaken.is_empty() {
        return Ok(());
    }
    let (tools, command) = (visible(&approval.overtaken.join(", ")), globals.command_line("review"));
    Err(Error::new(
        Exit::Failed,
        format!("changed since the review, and so not approved: {tools}. Run `{command}` again"),
    ))
}

/// What to approve for a person at a terminal, who must see what the scan has held. The same command releases a
/// quarantine, so it may have been typed once too often.
async fn confirmed(control: &ControlClient, place: &Place, args: &ApproveArgs) -> Result<Value> {
    let ApproveArgs { server, tools, .. } = args;
    // It starts the server, and marks nothing as shown.
    control.request::<Value>(Method::POST, &place.route(format!("scan?server={}", segment(server))), None).await?;
    let mut changes = changes_of(control, place, server).await?;
    changes.retain(|change| tools.is_empty() || tools.contains(&change.tool));
    let suspects = changes.iter().filter(|change| change.is_held && !change.findings.is_empty());
    let suspects = Vec::from_iter(suspects.map(|change| change.tool.as_str()));
    if suspects.is_empty() {
        return Ok(json!({ "tools": tools }));
    }
    changes.iter().try_for_each(|change| show(server, change))?;
    let question = format!("The scan suspects {}. Approve all the same?", visible(&suspects.join(", ")));
    // This thread must go on hearing Ctrl-C.
    if !tokio::task::spawn_blocking(move || output::confirm_risk(&question)).await.unwrap_or(Ok(false))? {
        return Err(Error::new(Exit::Failed, "nothing was approved"));
    }
    // The gateway tells a mistyped name from that of a tool with no change.
    let has_other_names = tools.iter().any(|tool| changes.iter().all(|change| change.tool != *tool));
    Ok(if has_other_names { json!({ "tools": tools }) } else { json!({ "shown": as_shown(changes) }) })
}

async fn changes_of(control: &ControlClient, place: &Place, server: &str) -> Result<Vec<Change>> {
    let reviews: Vec<Review> = control.get(&place.route(format!("review?server={}", segment(server)))).await?;
    Ok(reviews.into_iter().flat_map(|review| review.changes).collect())
}

fn as_shown(changes: impl IntoIterator<Item = Change>) -> Vec<Shown> {
    changes.into_iter().map(|change| Shown { tool: change.tool, fingerprint: change.fingerprint }).collect()
}

/// Stands for exactly these definitions.
fn digest(changes: &[Change]) -> String {
    let named = Vec::from_iter(changes.iter().map(|change| (&change.tool, &change.fingerprint)));
    blake3::hash(json!(named).to_string().as_bytes()).to_hex()[..24].to_owned()
}

/// The definitions to approve, if the server's changes are still those that have this digest.
async fn reviewed(
    control: &ControlClient,
    place: &Place,
    ApproveArgs { server, tools, .. }: &ApproveArgs,
    expected: &str,
    globals: &Globals,
) -> Result<Vec<Shown>> {
    let changes = changes_of(control, place, server).await?;
    let unknown = tools.iter().find(|tool| changes.iter().all(|change| change.tool != **tool));
    let cause = match unknown {
        _ if changes.is_empty() => return Ok(Vec::new()),
        _ if digest(&changes) != expected => format!("the changes of {server} are no longer those of that review"),
        Some(tool) => format!("that review has no tool {tool:?}"),
        None => {
            let named = changes.into_iter().filter(|change| tools.is_empty() || tools.contains(&change.tool));
            return Ok(as_shown(named));
        }
    };
    let command = globals.command_line("review");
    Err(Error::new(Exit::Failed, format!("{cause}, so nothing was approved. Run `{command}` again")))
}

/// Lets a quarantined server start. False if it is none.
fn release(name: &str, place: &Place, globals: &Globals) -> Result<bool> {
    let Ok(config) = globals.load_config().map(|config| place.config(&config)) else { return Ok(false) };
    let Some(server) = config.servers.get(name).filter(|server| server.is_quarantined()) else { return Ok(false) };
    let mut editor = Editor::open(&globals.config_path())?.in_project(place.project.clone());
    editor.release(name)?;
    editor.save()?;
    match globals.json {
        true => output::json(&json!({ "released": name }))?,
        false => output::line(format_args!("{name} is out of quarantine, and may run: {}", server.summary()))?,
    }
    Ok(true)
}

fn show(server: &str, change: &Change) -> Result {
    output::line(format_args!(
        "{server}: {} ({}, {})",
        visible(&change.tool.replace('\n', "\\n")),
        change.change,
        change.since
    ))?;
    change.findings.iter().try_for_each(show_finding)?;
    output::diff(&change.diff)
}
