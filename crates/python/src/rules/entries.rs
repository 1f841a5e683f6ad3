//! Where a program starts, and what frameworks load and call without an import.

use serde::Serialize;

use crate::facts::{Facts, Symbol, SymbolKind, last_part};
use crate::model::frameworks::{FRAMEWORKS, application_made_by, stem};
use crate::model::{Model, Module, Role, is_collected, is_public};
use crate::project::is_among;

const PROGRAM_FILES: &str =
    "__main__ main app application manage wsgi asgi run server cli lambda_function sitecustomize";
/// What a server or a platform looks for in the module that it is pointed at.
const PROGRAM_SYMBOLS: &str = "main run app application handler lambda_handler handle cli create_app make_app server";
const DJANGO_MODULES: &str = "models admin apps urls settings routing formats translation search_indexes wagtail_hooks \
    rules cms_plugins cms_apps cms_toolbars";
const DJANGO_FOLDERS: [&str; 4] = ["migrations/", "management/commands/", "templatetags/", "settings/"];
const DJANGO_SYMBOLS: &str =
    "urlpatterns app_name handler400 handler403 handler404 handler500 Command Migration register default_app_config";
const ROUTES: &str = "route api_route get post put patch delete websocket errorhandler exception_handler before_request \
    middleware on_event";
/// Any other decorator may register what it decorates.
const INERT_DECORATORS: &str = "dataclass lru_cache cache contextmanager asynccontextmanager wraps overload final \
    total_ordering singledispatch runtime_checkable unique deprecated define frozen s retry no_type_check login_required \
    permission_required csrf_exempt require_GET require_POST require_http_methods api_view permission_classes atomic \
    staff_member_required cache_page";
/// Folders of parts that each user takes or leaves.
pub(super) const EXTENSIONS: &str =
    "addons contrib ext extras extensions integrations plugins backends adapters providers";
/// A module that imports one of these is found by that program's own search.
const HOST_PROGRAMS: [&str; 10] =
    ["alembic", "airflow", "ansible", "streamlit", "locust", "invoke", "nox", "behave", "scrapy", "pylint"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Configured,
    Program,
    PublicApi,
    /// Named in a dependency file, a Dockerfile or the like.
    Named,
    /// Loaded by a tool, which may read any of its public names.
    Loaded,
    Test,
    #[serde(untagged)]
    Framework(&'static str),
}

pub(super) fn frameworks(model: &Model) -> Vec<&'static str> {
    let config = model.config();
    let is_imported = |packages: &[&str]| {
        model.modules().any(|module| packages.iter().any(|it| model.facts(module).imports_package(it)))
    };
    let is_used = |name, packages| {
        config.frameworks.iter().any(|it| it == name) || config.allows_framework(name) && is_imported(packages)
    };
    FRAMEWORKS.iter().filter(|it| is_used(it.name, it.packages)).map(|it| it.name).collect()
}

pub(super) fn may_be_registered(symbol: &Symbol) -> bool {
    symbol.decorators.iter().any(|decorator| !is_among(INERT_DECORATORS, last_part(decorator)))
}

/// The framework that a top-level definition is registered with, among those in use.
fn registered_with(symbol: &Symbol, frameworks: &[&'static str], facts: &Facts) -> Option<&'static str> {
    let pick = |names: &[&'static str]| {
        let mut used = names.iter().copied().filter(|name| frameworks.contains(name));
        used.clone().find(|name| facts.imports_package(name)).or(used.next())
    };
    let by_decorator = |decorator: &str| match last_part(decorator) {
        name if is_among(ROUTES, name) && decorator.contains('.') && !decorator.contains("mock") => {
            pick(&["flask", "fastapi"])
        }
        "command" | "group" => pick(&["click", "typer", "flask"]),
        "task" | "shared_task" | "periodic_task" => pick(&["celery"]),
        "fixture" | "hookimpl" => pick(&["pytest"]),
        _ => None,
    };
    let made = application_made_by(symbol).and_then(|name| pick(&[name]));
    made.or_else(|| symbol.decorators.iter().find_map(|decorator| by_decorator(decorator)))
}

pub(super) fn is_named_like_a_program(module: &Module, path: &str) -> bool {
    module.name.matches('.').count() <= 1 && !path.ends_with("__init__.py") && is_among(PROGRAM_FILES, stem(path))
}

/// Why a module runs without being imported.
pub(super) fn entry(model: &Model, module: &Module, frameworks: &[&'static str]) -> Option<Entry> {
    let (path, facts) = (model.path(module), model.facts(module));
    let (stem, patterns) = (stem(path), &model.config().entry);
    let in_package = model.tree[module.folder].is_package();
    let is_in = |folder: &str| path.match_indices(folder).any(|(at, _)| at == 0 || path[..at].ends_with('/'));
    let names_it =
        |pattern: &String| pattern.split_once(':').is_some_and(|(name, _)| *name == *module.name || name == path);

    let by_convention = || match stem {
        _ if frameworks.contains(&"django")
            && (is_among(DJANGO_MODULES, stem) || is_public(stem) && DJANGO_FOLDERS.into_iter().any(is_in)) =>
        {
            Some("django")
        }
        "tasks" | "celery" | "celeryconfig" if frameworks.contains(&"celery") => Some("celery"),
        _ if frameworks.contains(&"flask")
            && ["create_app", "make_app"].iter().any(|it| facts.symbol(it).is_some()) =>
        {
            Some("flask")
        }
        _ => facts.symbols.iter().find_map(|symbol| registered_with(symbol, frameworks, facts)),
    };
    let is_loaded = || {
        let is_discovered =
            |top: &str| facts.imports_package(top) && (top != "scrapy" || is_in("spiders/") || stem == "settings");
        let cannot_be_imported =
            stem.contains(['-', '.', ' ']) || stem.starts_with("__") && stem != "__main__" && stem != "__init__";
        // One of several, of which an environment variable picks one.
        let is_settings = frameworks.contains(&"flask")
            && ["config/", "configs/", "settings/"].into_iter().any(is_in)
            && facts.symbols.iter().any(|it| it.kind == SymbolKind::Variable && !it.name.contains(char::is_lowercase));
        cannot_be_imported
            || is_settings
            || ["down_revision", "load_ipython_extension", "makeExtension"].iter().any(|hook| facts.binds(hook))
            || stem.starts_with("gunicorn") && !module.is_library
            || !module.is_library && HOST_PROGRAMS.into_iter().any(is_discovered)
    };
    let is_program = || {
        let is_conventional = stem == "__main__" || is_named_like_a_program(module, path) && !module.is_library;
        facts.habits.is_program
            || facts.habits.acts && !in_package
            || is_conventional
            || ["lambda_handler", "application"].iter().any(|name| facts.symbol(name).is_some())
    };
    Some(match module.role {
        _ if patterns.matches(path) || patterns.matches(&module.name) || patterns.written.iter().any(names_it) => {
            Entry::Configured
        }
        Role::Test if is_collected(stem) || !model.include_tests => Entry::Test,
        Role::Tooling | Role::Vendored => Entry::Loaded,
        _ if is_loaded() => Entry::Loaded,
        _ if module.is_public_api() => Entry::PublicApi,
        _ => by_convention().map(Entry::Framework).or_else(|| is_program().then_some(Entry::Program))?,
    })
}

/// Whether a framework or a runner looks a definition up by its name.
pub(super) fn is_conventional(
    model: &Model,
    module: &Module,
    symbol: &Symbol,
    entry: Option<Entry>,
    frameworks: &[&str],
) -> bool {
    let (name, path) = (&*symbol.name, model.path(module));
    let is_setting = || {
        let is_constant =
            symbol.kind == SymbolKind::Variable && !name.contains(char::is_lowercase) && !name.starts_with('_');
        let has_settings = || ["INSTALLED_APPS", "DATABASES"].iter().any(|it| model.facts(module).symbol(it).is_some());
        let is_read_by_django =
            frameworks.contains(&"django") && (path.contains("settings") || stem(path) == "formats" || has_settings());
        is_constant && (is_read_by_django || stem(path) == "settings" && entry.is_some())
            || stem(path) == "celeryconfig"
    };
    let is_for_runner = || {
        let starts =
            ["test", "Test", "pytest", "setup", "setUp", "teardown", "tearDown", "load_tests", "collect_ignore"];
        // A test's classes and calls are often there for what they do when the module is imported.
        let has_effect = !symbol.bases.is_empty() || !symbol.calls.is_empty();
        module.role == Role::Test && (has_effect || starts.iter().any(|start| name.starts_with(start)))
    };
    let is_started = || is_among(PROGRAM_SYMBOLS, name) || model.config().entry_symbols.iter().any(|it| it == name);
    entry.is_some() && is_started()
        || application_made_by(symbol).is_some()
        || frameworks.contains(&"django") && is_among(DJANGO_SYMBOLS, name)
        || name.starts_with("pytest_")
        || is_setting()
        || is_for_runner()
}
