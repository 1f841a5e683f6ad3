//! From an entry to something to connect to: variables, `~` and files are read now, at each connect.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use url::Url;

use crate::model::Builtin;
use crate::placeholders::{Files, Scope, no_project};
use crate::secrets::mask;
use crate::template::PROJECT_VARIABLE;
use crate::{
    CallerValues, Config, Grants, Kind, OAuth, Problem, Project, Sandbox, Server, env_file, environment, places,
    template,
};

/// What to connect to, and what must never be shown of it.
#[derive(Clone, PartialEq, Eq)]
pub struct Resolved {
    pub target: Target,
    /// For a remote server, unless OAuth is switched off or the entry has an `Authorization` of its own.
    pub oauth: Option<OAuth>,
    pub sandbox: Sandbox<PathBuf>,
    pub env_file: Option<PathBuf>,
    /// The folder of an installed server.
    pub installed: Option<PathBuf>,
    /// The positions of the arguments that have a caller's value or name in them.
    pub callers_args: Vec<usize>,
    /// Longest first.
    pub secrets: Vec<String>,
    /// Those of `secrets` that are credentials by name, form or source. To mask the rest would garble a result.
    pub credentials: Vec<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    Command {
        /// A name to look for on the child's `PATH`, or a path.
        program: String,
        args: Vec<String>,
        /// The child's complete environment.
        env: Vec<(OsString, OsString)>,
        cwd: Option<PathBuf>,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
        transport: Transport,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// Streamable HTTP, then the 2024 transport.
    Auto,
    /// The entry says that it is the 2024 transport.
    Sse,
}

impl Resolved {
    /// The owner, who reads the logs, is to see none of a caller's values. A name is no secret, whatever it is passed as.
    fn masking(mut self, caller: &CallerValues) -> Self {
        [&mut self.secrets, &mut self.credentials].into_iter().for_each(|all| all.retain(|it| *it != caller.name));
        let more = Vec::from_iter(caller.secrets().filter(|value| !self.secrets.contains(value)).cloned());
        self.secrets.extend(more);
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        self
    }

    /// The text with this server's secrets replaced by `***`.
    pub fn mask(&self, text: &str) -> String {
        mask(text, &self.secrets)
    }
}

impl fmt::Debug for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resolved").field("target", &self.target).finish_non_exhaustive()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { cwd, .. } => f.debug_struct("Command").field("cwd", cwd).finish_non_exhaustive(),
            Self::Http { transport, .. } => {
                f.debug_struct("Http").field("transport", transport).finish_non_exhaustive()
            }
        }
    }
}

impl Server {
    /// Expands the entry against the environment and the files as they are now. A caller's values are left empty.
    pub fn resolve(&self, config: &Config) -> Result<Resolved, Problem> {
        self.resolve_for(config, &CallerValues::default())
    }

    /// The same, for one caller.
    pub fn resolve_for(&self, config: &Config, caller: &CallerValues) -> Result<Resolved, Problem> {
        self.check_caller(caller)?;
        if self.needs_project() {
            return Err(self.origin.locate("", no_project()));
        }
        let scope = Scope { files: Files::Any, caller: caller.clone(), ..self.scope() };
        let mut resolver = Resolver { server: self, scope, first_unset: None, callers_args: Vec::new() };
        let resolved = resolver.all(config).map(|resolved| resolved.masking(caller));
        let Some(key) = resolver.first_unset else { return resolved };
        self.entry.clone().templates_mut().for_each(|text| drop(resolver.scope.expand(text)));
        resolver.scope.check_variables().map_err(|problem| self.origin.locate(&key, problem)).and(resolved)
    }

    /// Expands one of its texts when the file is loaded.
    pub(crate) fn expand_now(&self, template: &str) -> Result<String, Problem> {
        self.scope().expand_whole(template)
    }

    /// Those that its entry names with `${secret:KEY}`.
    pub fn secret_keys(&self) -> Vec<String> {
        self.entry.clone().templates_mut().flat_map(|text| template::secrets(text)).collect()
    }

    /// For a server that fails: which of Weir's variables it does not get, and how to pass one.
    pub fn withheld_variables(&self, config: &Config) -> Option<String> {
        let names = Vec::from_iter(environment::inherit(&self.entry, &config.named_variables, env::vars_os()).withheld);
        let first = names.first().filter(|_| !self.is_remote())?;
        Some(format!(
            "it does not get {} from Weir's environment. If it needs one, name it in its entry: \"env\": {{\"{first}\": \"${{{first}}}\"}}",
            names.join(", ")
        ))
    }

    pub(crate) fn scope(&self) -> Scope {
        let installed = self.entry.installed.as_ref().map(|it| it.folder().join(weir_process::Installed::FILES));
        Scope { folder: self.folder(), project: self.project().cloned(), installed, ..Scope::default() }
    }
}

/// The running program. Linux has a second name for it, which works after an upgrade has replaced the file.
fn own_program() -> String {
    let path = env::current_exe().ok().filter(|path| path.is_file());
    path.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or_else(|| "/proc/self/exe".into())
}

struct Resolver<'a> {
    server: &'a Server,
    scope: Scope,
    /// The key that first named a variable that is not set.
    first_unset: Option<String>,
    callers_args: Vec<usize>,
}

impl Resolver<'_> {
    fn all(&mut self, config: &Config) -> Result<Resolved, Problem> {
        let installed = self.server.entry.installed.as_ref().filter(|_| !self.server.is_remote());
        let installed = self.at("installed", installed.map(|it| it.locate(self.server.name())).transpose())?;
        self.read_env()?;
        let target = match &self.server.entry.url {
            Some(url) => self.http(url)?,
            None => self.command(config)?,
        };
        let oauth = self.oauth(&target)?;
        let sandbox = self.sandbox(&target)?;
        let env_file = crate::secret_files::locate(&self.server.entry.env_file, self.server.scope()).pop();
        let secrets = std::mem::take(&mut self.scope.secrets);
        Ok(Resolved {
            target,
            oauth,
            sandbox,
            env_file,
            installed,
            callers_args: std::mem::take(&mut self.callers_args),
            credentials: secrets.credentials(),
            secrets: secrets.finish(),
        })
    }

    fn sandbox(&mut self, target: &Target) -> Result<Sandbox<PathBuf>, Problem> {
        let server = self.server;
        let grants = match server.sandbox() {
            Sandbox::Off => return Ok(Sandbox::Off),
            Sandbox::Guarded => return Ok(Sandbox::Guarded),
            Sandbox::Strict(grants) => grants,
        };
        let (mut read, mut write) =
            (self.paths("sandbox.read", &grants.read)?, self.paths("sandbox.write", &grants.write)?);
        if let (Target::Command { cwd, .. }, Some(_)) = (target, &server.entry.cwd) {
            // A folder that the entry does not name itself is only where its code is.
            if server.implied_cwd { &mut read } else { &mut write }.extend(cwd.as_deref().map(places::absolute));
        }
        write.extend(server.roots.iter().filter_map(|root| Url::parse(root).ok()?.to_file_path().ok()));
        self.refuse_home_as_project(target, read.iter().chain(&write))?;
        Ok(Sandbox::Strict(Grants { read, write, hosts: grants.hosts.clone() }))
    }

    /// Desktop apps and services start in `/` or the home folder. An entry that is given "the project" must not get that.
    fn refuse_home_as_project<'p>(
        &self,
        target: &Target,
        given: impl Iterator<Item = &'p PathBuf>,
    ) -> Result<(), Problem> {
        let (server, Target::Command { args, cwd, .. }) = (self.server, target) else { return Ok(()) };
        let folder = server.project().cloned().or_else(|| Project::at(".".as_ref()).ok());
        let follows_client = server.is_general() && (server.project().is_some() || server.depends_on_project());
        let home = Project::named(&places::home());
        let Some(folder) = folder.filter(|it| follows_client && home.path().starts_with(it.path())) else {
            return Ok(());
        };
        let values = args.iter().filter_map(|arg| arg.rsplit('=').next()).filter(|value| !value.is_empty());
        let values = values.filter(|_| server.installed().is_none());
        let mut paths = values.map(|value| cwd.as_deref().unwrap_or(folder.path()).join(value)).chain(given.cloned());
        if paths.any(|path| Project::at(&path).is_ok_and(|real| folder.path().starts_with(real.path()))) {
            let cause = format!("its project would be {folder}, and the sandbox would give it all of your files");
            let advice =
                "Start the client in a project's folder. If you do mean this one, put the entry under it in `projects`";
            return Err(self.fault("sandbox", cause, advice));
        }
        Ok(())
    }

    fn paths(&mut self, key: &str, templates: &[String]) -> Result<Vec<PathBuf>, Problem> {
        let paths = templates.iter().map(|template| self.expand(key, template)).collect::<Result<Vec<_>, _>>()?;
        // `${FOLDER:-}` must not come to mean the config's folder.
        Ok(paths.iter().filter(|it| !it.is_empty()).map(|it| places::absolute(&self.scope.folder.join(it))).collect())
    }

    /// Gives a problem in the value of `key` its place.
    fn at<T>(&mut self, key: &str, value: Result<T, Problem>) -> Result<T, Problem> {
        if !self.scope.unset.is_empty() {
            self.first_unset.get_or_insert_with(|| key.to_owned());
        }
        value.map_err(|problem| self.server.origin.locate(key, problem))
    }

    fn fault(&self, key: &str, cause: impl Into<String>, suggestion: &str) -> Problem {
        self.server.origin.locate(key, Problem::invalid(cause).suggest(suggestion))
    }

    fn expand(&mut self, key: &str, template: &str) -> Result<String, Problem> {
        let text = self.scope.expand(template);
        let text = self.at(key, text)?;
        if text.contains('\0') {
            return Err(self.fault(key, "the value has a NUL character", "Remove it"));
        }
        Ok(text)
    }

    fn read_env(&mut self) -> Result<(), Problem> {
        let entry = &self.server.entry;
        if let Some(file) = &entry.env_file {
            let text = self.scope.read(file);
            self.scope.own = env_file::parse(&self.at("envFile", text)?);
        }
        for (name, template) in &entry.env {
            // `"A": "${A:-}"` passes a variable on if there is one.
            if *template != format!("${{{name}:-}}") || self.scope.variable(name).is_some() {
                let value = self.expand(&format!("env.{name}"), template)?;
                self.scope.own.insert(name.clone(), value);
            }
        }
        self.scope.own.iter().for_each(|(name, value)| self.scope.secrets.named(name, value));
        Ok(())
    }

    fn command(&mut self, config: &Config) -> Result<Target, Problem> {
        let entry = &self.server.entry;
        let cwd = entry.cwd.as_ref().map(|cwd| self.expand("cwd", cwd)).transpose()?;
        let cwd = cwd.map(|cwd| self.scope.folder.join(cwd)).or_else(|| Some(self.server.project()?.path().into()));
        if let Some(cwd) = cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            let cause = format!("there is no folder {}", entry.cwd.clone().unwrap_or(cwd.display().to_string()));
            return Err(self.fault("cwd", cause, "Create it, or correct the path"));
        }
        let mut words = match entry.builtin {
            Some(builtin) => vec![own_program(), builtin.to_string(), "serve".into()],
            None => self.command_words(entry.command.as_deref().unwrap_or_default(), cwd.as_deref())?,
        };
        for arg in &entry.args {
            self.callers_args.extend((template::caller_uses(arg) > 0).then_some(words.len() - 1));
            words.push(self.expand("args", arg)?);
        }
        if entry.builtin == Some(Builtin::Codegen) && !words.iter().any(|word| word.starts_with("--project")) {
            words.push(format!("--project={}", self.server.project().map(ToString::to_string).unwrap_or_default()));
        }
        self.scope.secrets.command_line(&words);
        let inherited = environment::inherit(entry, &config.named_variables, env::vars_os());
        inherited.credentials.iter().for_each(|(name, value)| self.scope.secrets.named(name, value));
        let own = self.scope.own.iter().map(|(name, value)| (name.into(), value.into()));
        let folders = [("PWD", cwd.as_deref()), (PROJECT_VARIABLE, self.server.project().map(Project::path))];
        let folders = folders.into_iter().filter_map(|(name, folder)| Some((name.into(), folder?.into())));
        let mut env = environment::merged(inherited.passed.into_iter().chain(folders).chain(own));
        if let Some(installed) = &entry.installed {
            let usual = || ("PATH".into(), if cfg!(windows) { "" } else { "/usr/local/bin:/usr/bin:/bin" }.into());
            installed.lead_search(&mut env.entry("PATH".into()).or_insert_with(usual).1);
        }
        let program = words.remove(0);
        Ok(Target::Command { program, args: words, env: env.into_values().collect(), cwd })
    }

    /// The program and any arguments that `command` holds: at least one word.
    fn command_words(&mut self, command: &str, cwd: Option<&Path>) -> Result<Vec<String>, Problem> {
        let whole = self.expand("command", command.trim())?;
        if let Some(program) = self.existing(&whole, cwd) {
            return Ok(vec![program]);
        }
        // Split before expanding, so that a space or a quote in a variable's value stays part of its word.
        let mut words = match template::split_words(command) {
            Some(words) if words.len() > 1 || !command.contains("${") => {
                words.iter().map(|word| self.expand("command", word)).collect::<Result<_, _>>()?
            }
            Some(_) => template::split_words(&whole).unwrap_or_else(|| vec![whole.clone()]),
            None => {
                return Err(self.fault("command", "a quote is not closed", "Close it, or move arguments to `args`"));
            }
        };
        while let Some((name, value)) = words.first().and_then(|word| word.split_once('='))
            && template::is_variable_name(name)
        {
            self.scope.secrets.named(name, value);
            self.scope.own.insert(name.to_owned(), value.to_owned());
            words.remove(0);
        }
        let Some(first) = words.first_mut().filter(|first| !first.is_empty()) else {
            return Err(self.fault("command", "it names no program", "Give the program to run"));
        };
        match self.existing(first, cwd) {
            Some(program) => *first = program,
            // Neither reading exists. A path with a space is best reported whole.
            None if Path::new(first).is_absolute() && !whole.contains(" -") && !command.contains(['"', '\'']) => {
                return Ok(vec![whole]);
            }
            None => {}
        }
        Ok(words)
    }

    /// The program at exactly this path, or with exactly this name if that has a space in it.
    fn existing(&self, program: &str, cwd: Option<&Path>) -> Option<String> {
        let folders: Vec<PathBuf> = if program.contains(std::path::is_separator) {
            cwd.map_or_else(|| vec![".".into(), self.scope.folder.clone()], |cwd| vec![cwd.to_owned()])
        } else if program.contains(' ') {
            env::split_paths(&self.scope.variable("PATH")?).collect()
        } else {
            return None;
        };
        let file = folders.iter().map(|folder| folder.join(program)).find(|file| places::is_program(file))?;
        Some(places::absolute(&file).to_string_lossy().into_owned())
    }

    fn oauth(&mut self, target: &Target) -> Result<Option<OAuth>, Problem> {
        let Target::Http { url, headers, .. } = target else { return Ok(None) };
        let mut oauth = self.server.entry.oauth.clone().unwrap_or_default();
        let has_user = Url::parse(url).is_ok_and(|url| !url.username().is_empty() || url.password().is_some());
        let has_header = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if oauth.enabled == Some(false) || has_user || has_header {
            return Ok(None);
        }
        for (key, text) in oauth.templates_mut() {
            *text = self.expand(&format!("oauth.{key}"), text)?;
        }
        oauth
            .settle()
            .map_err(|it| self.server.origin.locate(&format!("oauth.{}", it.key.as_deref().unwrap_or_default()), it))?;
        oauth
            .client_secret
            .iter()
            .chain(&oauth.private_key)
            .for_each(|secret| self.scope.secrets.named("secret", secret));
        Ok(Some(oauth))
    }

    fn http(&mut self, url: &str) -> Result<Target, Problem> {
        let entry = &self.server.entry;
        let typed = self.expand("url", url)?;
        let url = parse_url(&typed).map_err(|problem| self.server.origin.locate("url", problem))?.to_string();
        self.scope.secrets.url(&typed);
        self.scope.secrets.url(&url);
        let mut headers = Vec::new();
        for (name, template) in &entry.headers {
            let key = format!("headers.{name}");
            let value = self.expand(&key, template)?.trim().to_owned();
            if value.contains(|c: char| c.is_control() && c != '\t') {
                return Err(self.fault(&key, "the value has a line break or another control character", "Remove it"));
            }
            self.scope.secrets.named(name, &value);
            if !value.is_empty() || template.is_empty() {
                headers.push((name.clone(), value));
            }
        }
        let transport = if entry.kind == Some(Kind::Sse) { Transport::Sse } else { Transport::Auto };
        Ok(Target::Http { url, headers, transport })
    }
}

pub(crate) fn parse_url(text: &str) -> Result<Url, Problem> {
    let cause = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            "the URL does not start with http:// or https://".into()
        }
        Err(error) => format!("not a valid URL: {error}"),
    };
    Err(Problem::invalid(cause).suggest("Write it like https://example.com/mcp; other transports are not supported"))
}
