//! Expressions: the names that are read, the strings that name code, and imports that are calls.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, CmpOp, Expr, ExprContext, InterpolatedStringElement, Operator};
use ruff_text_size::Ranged;

use super::mentions::is_identifier;
use super::walk::Walk;
use super::{ComputedImport, Import, last_part, word};

const LONGEST_PREFIX: usize = 200;
const MOST_CALLS: usize = 16;
const MOST_JOINS: usize = 8;
const MOST_PROBES: usize = 128;
/// They run files by their paths: those of the standard library, of discord.py, of PluginBase and of Yapsy.
const FILE_RUNNERS: [&str; 9] = [
    "spec_from_file_location",
    "SourceFileLoader",
    "load_source",
    "load_module",
    "run_path",
    "run_module",
    "load_extension",
    "make_plugin_source",
    "collectPlugins",
];

pub(super) fn literal(expr: &Expr) -> Option<&str> {
    expr.as_string_literal_expr().map(|string| string.value.to_str())
}

/// The `c` of `c` and of `a.b.c`.
pub(super) fn last_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

impl<'a> Walk<'a> {
    pub(super) fn expression(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Store => {
                self.facts.habits.invents_modules |= name.id == "__path__";
                self.bind(&name.id);
            }
            Expr::Name(name) => {
                self.facts.habits.knows_own_path |= name.id == "__file__";
                self.read([name.id.as_str()]);
            }
            Expr::Attribute(attribute) => {
                if attribute.ctx == ExprContext::Store {
                    self.assign(&attribute.value, &attribute.attr);
                }
                self.path(expr, None);
            }
            Expr::Call(call) => self.call(call),
            Expr::StringLiteral(string) => self.string(string.value.to_str()),
            Expr::FString(string) => {
                let prefix = self.prefix(expr);
                self.facts.mentions.add_prefix(&prefix);
                if let Some(InterpolatedStringElement::Literal(start)) = string.value.elements().next() {
                    self.facts.vocabulary.add_string(&start.value);
                }
                if let Some(InterpolatedStringElement::Literal(end)) = string.value.elements().last() {
                    self.facts.mentions.words.extend(end.value.strip_prefix('.').map(word));
                }
                visitor::walk_expr(self, expr);
            }
            Expr::Subscript(it) => {
                self.facts.habits.changes_path |= it.ctx == ExprContext::Store && is_search_path(&it.value);
                if last_name(&it.value) == Some("modules") {
                    self.facts.habits.invents_modules |= it.ctx == ExprContext::Store;
                    self.facts.habits.introspects |= last_name(&it.slice) == Some("__name__");
                }
                visitor::walk_expr(self, expr);
            }
            Expr::BoolOp(it) => {
                self.complexity.branches += it.values.len().saturating_sub(1) as u32;
                self.complexity.cognitive += 1;
                visitor::walk_expr(self, expr);
            }
            Expr::If(_) => {
                self.branch();
                self.nested(|walk| visitor::walk_expr(walk, expr));
            }
            Expr::Lambda(_) => self.nested(|walk| visitor::walk_expr(walk, expr)),
            _ => visitor::walk_expr(self, expr),
        }
    }

    /// Notes what may give another module a name that its own text does not show.
    fn assign(&mut self, owner: &Expr, name: &str) {
        self.facts.habits.changes_path |= name == "path" && last_name(owner) == Some("sys");
        let is_imported = owner.is_attribute_expr() || last_name(owner).is_some_and(|it| self.import_of(it).is_some());
        if is_imported {
            self.facts.assigned.push(word(&format!("{}.{name}", last_part(&self.qualified(owner)))));
        }
    }

    /// Reads `a.b.c`, and then the attribute `then` of that.
    fn path(&mut self, mut expr: &'a Expr, then: Option<&'a str>) {
        let mut attributes: Vec<&'a str> = Vec::from_iter(then);
        while let Expr::Attribute(attribute) = expr {
            self.note_attribute(&attribute.attr);
            self.facts.habits.invents_modules |= attribute.attr.as_str() == "meta_path";
            match attribute.attr.as_str() {
                // That is as good as passing the owner around.
                "__dict__" => attributes.clear(),
                name => attributes.push(name),
            }
            expr = &attribute.value;
        }
        match expr {
            Expr::Name(name) => self.read(std::iter::once(name.id.as_str()).chain(attributes.into_iter().rev())),
            _ => self.visit_expr(expr),
        }
    }

    fn string(&mut self, text: &'a str) {
        let is_type_part = |c: char| c.is_alphanumeric() || "_.,[]| '\"".contains(c);
        if self.in_annotation || text.contains(['.', '[', '|']) && text.chars().all(is_type_part) && !is_prose(text) {
            self.quoted_annotation(text);
        } else if is_identifier(text) {
            self.quote(text);
        }
        self.facts.mentions.add(text);
        self.facts.habits.lists_modules |= text == ".py" || text.ends_with("*.py");
        self.facts.vocabulary.add_string(text);
        // A command line, or a part of one.
        if text.starts_with("python") && text.contains(' ') {
            self.facts.mentions.add_all(text);
        } else if let Some(program) =
            text.strip_prefix("-m").or_else(|| Some(text.get(..text.len().min(40))?.split_once(" -")?.0))
        {
            self.facts
                .mentions
                .dotted
                .extend(Some(program.trim()).filter(|it| it.split('.').all(is_identifier)).map(Into::into));
        }
    }

    fn call(&mut self, call: &'a ast::ExprCall) {
        if self.calls.as_ref().is_some_and(|calls| calls.len() < MOST_CALLS) {
            let callee = self.qualified(&call.func);
            let calls = self.calls.get_or_insert_default();
            calls.extend(Some(callee).filter(|callee| !calls.contains(callee)));
        }
        let written = last_name(&call.func).unwrap_or_default();
        let receiver = call.func.as_attribute_expr().map(|attribute| &*attribute.value);
        let is_alias = receiver.is_none() && self.import_of(written).is_some_and(|import| import.is_aliased);
        let original = is_alias.then(|| self.qualified(&call.func));
        self.facts.habits.changes_path |= written == "addsitedir" || receiver.is_some_and(is_search_path);
        self.facts.habits.invents_modules |=
            written == "declare_namespace" || receiver.is_some_and(|it| last_name(it) == Some("__path__"));
        if let ("setattr", [owner, name, ..]) = (written, &*call.arguments.args) {
            self.assign(owner, literal(name).unwrap_or("*"));
        }
        match (original.as_deref().map_or(written, last_part), &*call.arguments.args) {
            ("import_module" | "__import__", _) => self.import_call(call),
            (callee, _) if FILE_RUNNERS.contains(&callee) => self.facts.habits.loads_files = true,
            ("find_spec" | "find_loader", _) => {
                call.arguments.find_argument_value("name", 0).into_iter().for_each(|module| self.probe(module));
            }
            (callee, [module, ..]) if is_probe(callee) && module.is_string_literal_expr() => self.probe(module),
            ("iter_modules" | "walk_packages", [paths, ..]) => self.scan(call, paths),
            // With a second argument, `eval` has a namespace of its own.
            ("globals", []) | ("eval" | "exec", [_]) if receiver.is_none() => self.facts.habits.introspects = true,
            ("locals" | "vars" | "dir", []) if self.scopes.is_empty() => self.facts.habits.introspects = true,
            // Flask's and Celery's settings.
            ("from_object" | "config_from_object", [source, ..]) => {
                self.facts.habits.introspects |= last_name(source) == Some("__name__");
                self.facts.mentions.dotted.extend(literal(source).filter(|it| is_identifier(it)).map(Into::into));
            }
            ("extend" | "append", [names]) => receiver.into_iter().for_each(|list| self.export(list, names)),
            ("__subclasses__", []) => {
                let class = receiver.and_then(last_name).filter(|name| *name != "cls");
                self.facts.enumerated.extend(class.or(self.scopes.first().copied()).map(Into::into));
            }
            // The last is `patch.object`. They reach one attribute, and do not give the whole module away.
            ("getattr" | "hasattr" | "setattr" | "delattr" | "object", [owner, name, rest @ ..]) => {
                if let Some(name) = literal(name) {
                    self.visit_expr(&call.func);
                    self.note_attribute(name);
                    self.path(owner, Some(name));
                    let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
                    return rest.iter().chain(keywords).for_each(|expr| self.visit_expr(expr));
                }
            }
            _ => {}
        }
        self.visit_expr(&call.func);
        self.visit_arguments(&call.arguments);
    }

    /// Notes the module that a condition asks for: `"polls" in INSTALLED_APPS`, `"x" in sys.modules` or `have("x")`.
    pub(super) fn probe_in(&mut self, test: &Expr) {
        let test = test.as_unary_op_expr().map_or(test, |negation| &negation.operand);
        let module = match test {
            Expr::Compare(it) if matches!(*it.ops, [CmpOp::In | CmpOp::NotIn]) => {
                let is_modules = |list| matches!(last_name(list), Some("INSTALLED_APPS" | "modules"));
                it.comparators.iter().any(is_modules).then_some(&*it.left)
            }
            Expr::Call(it) if it.func.is_name_expr() && it.arguments.len() == 1 => it.arguments.args.first(),
            _ => None,
        };
        if let Some(module) = module.filter(|it| literal(it).is_some_and(|name| name.split('.').all(is_identifier))) {
            self.probe(module);
        }
    }

    /// A computed name is likely to be one of the strings before it, as in a loop over some.
    fn probe(&mut self, module: &Expr) {
        const MOST_GUESSED: usize = 16;
        let names = match literal(module) {
            Some(name) => vec![name],
            None => self.quoted.iter().rev().take(MOST_GUESSED).copied().collect(),
        };
        let room = MOST_PROBES.saturating_sub(self.facts.probed.len());
        self.facts.probed.extend(names.into_iter().filter(|it| it.len() <= LONGEST_PREFIX).take(room).map(Into::into));
    }

    fn import_of(&self, name: &str) -> Option<&Import> {
        Some(&self.facts.imports[*self.imported.get(name)?.last()? as usize])
    }

    fn import_call(&mut self, call: &ast::ExprCall) {
        let Some(name) = call.arguments.find_argument_value("name", 0) else { return };
        let mut prefix = self.prefix(name);
        let is_own = |package: &Expr| matches!(last_name(package), Some("__name__" | "__package__" | "parent"));
        let package =
            call.arguments.find_argument_value("package", 1).filter(|it| prefix.starts_with('.') && !is_own(it));
        match package.map(literal) {
            Some(Some(package)) => prefix.insert_str(0, package),
            Some(None) => {
                self.facts.mentions.words.push(word(last_part(&prefix)));
                return self.computed_import(call, "");
            }
            None => {}
        }
        let module = prefix.trim_start_matches('.');
        if literal(name).is_none() || !module.split('.').all(is_identifier) {
            return self.computed_import(call, &prefix);
        }
        self.facts.imports.push(Import {
            level: (prefix.len() - module.len()) as u32,
            module: module.into(),
            name: None,
            is_aliased: true,
            span: self.lines.span(call.range()),
            context: self.context,
            is_passed: true,
            paths: Vec::new(),
        });
    }

    /// `pkgutil.iter_modules(package.__path__)`, which is as good as importing all that it finds.
    fn scan(&mut self, call: &ast::ExprCall, paths: &Expr) {
        let package = paths.as_attribute_expr().filter(|it| it.attr.as_str() == "__path__").map(|it| &*it.value);
        let is_imported = |package: &&Expr| {
            package.is_attribute_expr() || last_name(package).is_some_and(|name| self.import_of(name).is_some())
        };
        let text = &self.lines.source[paths.range()];
        let prefix = match package.filter(is_imported) {
            Some(package) => format!("{}.", self.qualified(package)),
            None if text == "__path__" || text.len() < LONGEST_PREFIX && text.contains("__file__") => ".".into(),
            None => String::new(),
        };
        self.computed_import(call, &prefix);
    }

    fn computed_import(&mut self, call: &ast::ExprCall, prefix: &str) {
        let import =
            ComputedImport { span: self.lines.span(call.range()), prefix: prefix.into(), within: self.scope_name() };
        self.facts.computed_imports.push(import);
    }

    /// The literal start of a string, as far as that could start a module's name.
    pub(super) fn prefix(&self, expr: &Expr) -> String {
        let mut prefix = String::new();
        self.extend_prefix(&mut prefix, expr, MOST_JOINS);
        prefix
    }

    /// Returns whether all of the expression is known.
    fn extend_prefix(&self, prefix: &mut String, expr: &Expr, depth: usize) -> bool {
        let push = |prefix: &mut String, text: &str| {
            let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
            let fits = prefix.len() + end <= LONGEST_PREFIX;
            prefix.push_str(if fits { &text[..end] } else { "" });
            fits && end == text.len()
        };
        let Some(depth) = depth.checked_sub(1) else { return false };
        match expr {
            Expr::StringLiteral(string) => push(prefix, string.value.to_str()),
            // What follows these starts with a dot, which makes the name relative.
            Expr::Name(name) if matches!(name.id.as_str(), "__name__" | "__package__") => prefix.is_empty(),
            Expr::Name(name) => {
                let is_constant = !name.id.contains(char::is_lowercase);
                // After a literal start, a variable is the part that varies, whatever it was last given.
                let known = self.prefixes.get(name.id.as_str()).filter(|_| is_constant || prefix.is_empty());
                known.is_some_and(|known| push(prefix, known) && is_constant)
            }
            Expr::FString(string) => string.value.elements().all(|element| match element {
                InterpolatedStringElement::Literal(text) => push(prefix, &text.value),
                InterpolatedStringElement::Interpolation(it) => self.extend_prefix(prefix, &it.expression, depth),
            }),
            Expr::BinOp(it) if matches!(it.op, Operator::Add | Operator::Mod) => {
                self.extend_prefix(prefix, &it.left, depth) && self.extend_prefix(prefix, &it.right, depth)
            }
            Expr::Call(call) => {
                if let Some(method) = call.func.as_attribute_expr().filter(|it| it.attr.as_str() == "format") {
                    self.extend_prefix(prefix, &method.value, depth);
                }
                false
            }
            _ => false,
        }
    }
}

fn is_search_path(expr: &Expr) -> bool {
    expr.as_attribute_expr().is_some_and(|it| it.attr.as_str() == "path" && last_name(&it.value) == Some("sys"))
}

/// Whether a function of this name asks if a module is installed, as a project's own wrapper of `find_spec` does.
fn is_probe(callee: &str) -> bool {
    const NAMES: [&str; 2] = ["has_module", "has_package"];
    const ENDS: [&str; 4] = ["_installed", "_available", "module_exists", "package_exists"];
    callee.contains("import")
        || NAMES.contains(&callee.trim_start_matches('_'))
        || ENDS.iter().any(|end| callee.ends_with(end))
}

/// Whether two words stand side by side, as they never do in a type.
fn is_prose(text: &str) -> bool {
    let mut triples = text.as_bytes().windows(3);
    triples.any(|three| three[1] == b' ' && three[0].is_ascii_alphanumeric() && three[2].is_ascii_alphanumeric())
}
