//! Which modules a project can run without. What only they import may be missing on purpose.

use super::entries::{Entry, is_named_like_a_program};
use super::usage::Usage;
use crate::facts::Import;
use crate::model::{Model, Module, Role};
use crate::project::FileId;

/// Each by file.
pub(super) struct Optional {
    /// Only imports that are guarded, or that a distribution puts off, lead to it.
    pub is_on_demand: Vec<bool>,
    /// No start leads to it by imports that always run: it is a plugin, or one command of many.
    pub is_detached: Vec<bool>,
    /// Nor do imports in functions lead to it.
    pub is_plugin: Vec<bool>,
    /// A script that nothing imports, beside the application that the project is, or a helper of such scripts.
    pub is_side_script: Vec<bool>,
}

impl Optional {
    pub(super) fn of(model: &Model, usage: &Usage) -> Self {
        let production = model.modules().filter(|module| module.role == Role::Production);
        let entry = |module: &Module| usage.modules[module.file].entry;
        let is_main = |module: &Module| match entry(module) {
            Some(Entry::Program) => is_named_like_a_program(module, model.path(module)),
            Some(Entry::Framework(_)) => !model.path(module).contains("management/commands/"),
            Some(Entry::Configured | Entry::Named | Entry::PublicApi) => true,
            _ => false,
        };
        let starts: Vec<FileId> = production.clone().filter(|it| is_main(it)).map(|module| module.file).collect();
        let has_main = !starts.is_empty();
        let is_called = closure(model, starts.clone(), |_, Import { context, .. }| {
            !(context.guarded || context.typing || context.conditional)
        });
        let is_core = closure(model, starts, |_, import| import.context.is_eager() && !import.context.guarded);

        let is_imported = model.imported_by_production();
        let is_script = |module: &Module| match entry(module) {
            _ if is_imported[module.file] => false,
            Some(Entry::Loaded) => model.facts(module).habits.is_program,
            entry => entry == Some(Entry::Program),
        };
        let scripts = production.filter(|it| is_script(it)).map(|it| it.file).collect();
        let is_for_scripts = closure(model, scripts, |_, _| true);
        let is_side_script = |it: &Module| is_script(it) || is_for_scripts[it.file] && !is_called[it.file];
        let by_file = |test: &dyn Fn(&Module) -> bool| -> Vec<bool> {
            (0..is_core.len()).map(|file| has_main && !is_core[file] && model.module(file).is_some_and(test)).collect()
        };
        Self {
            is_on_demand: on_demand(model),
            is_detached: by_file(&|_| true),
            is_plugin: by_file(&|it| !is_called[it.file] && usage.modules[it.file].is_reached),
            is_side_script: by_file(&is_side_script),
        }
    }
}

/// By file, whether the imports that pass `follows` lead to it from `pending`, or to a module of its package.
pub(super) fn closure(
    model: &Model,
    mut pending: Vec<FileId>,
    follows: impl Fn(&Module, &Import) -> bool,
) -> Vec<bool> {
    let mut is_reached = vec![false; model.snapshot.files.len()];
    while let Some(from) = pending.pop().and_then(|file| model.module(file)) {
        if !std::mem::replace(&mut is_reached[from.file], true) {
            pending.extend(model.edges(from).filter(|(import, _)| follows(from, import)).map(|(_, to)| to.file));
            pending.extend(model.tree.ancestry(from.folder).filter_map(|folder| model.tree[folder].file));
        }
    }
    is_reached
}

fn on_demand(model: &Model) -> Vec<bool> {
    let is_optional = |from: &Module, import: &Import| {
        import.context.guarded || from.is_distributed && (!import.context.is_eager() || import.context.conditional)
    };
    let closure = |starts| closure(model, starts, |from, import| !is_optional(from, import));
    let production = model.modules().filter(|module| module.role == Role::Production);
    let optional =
        production.clone().flat_map(|from| model.edges(from).filter(move |(import, _)| is_optional(from, import)));
    let is_behind_option =
        closure(optional.filter(|(import, _)| !import.context.typing).map(|(_, to)| to.file).collect());
    let is_start =
        |module: &&Module| !is_behind_option[module.file] || module.is_distributed && !module.name.contains('.');
    let is_core = closure(production.filter(is_start).map(|module| module.file).collect());
    is_core.into_iter().map(|is_core| !is_core).collect()
}
