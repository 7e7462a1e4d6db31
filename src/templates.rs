//! The files under `templates/`, built into the binary.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

use crate::error::{Context, Result};
use crate::sys::files;

#[derive(rust_embed::Embed)]
#[folder = "templates/"]
struct Embedded;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let syntax = SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_loader(|name| Ok(source(name)));
    environment
});

/// The text of `templates/<name>`, unrendered.
pub fn source(name: &str) -> Option<String> {
    let text = files::decode(&Embedded::get(name)?.data);
    // A Windows checkout may have given the templates other line endings.
    Some(if text.contains('\r') {
        text.replace("\r\n", "\n")
    } else {
        text
    })
}

/// The unrendered text of each file in `templates/<folder>`, in the order of their names.
pub fn sources_in(folder: &str) -> impl Iterator<Item = String> {
    let names = Embedded::iter().filter(move |name| name.starts_with(folder));
    names.filter_map(|name| source(&name))
}

/// Renders `templates/<name>`. A line that holds only a `{% tag %}` leaves nothing behind.
pub fn render(name: &str, context: impl Serialize) -> Result<String> {
    // Most of what `init` writes has no tag, and need not be compiled.
    if let Some(plain) = source(name).filter(|text| !text.contains('{')) {
        return Ok(plain);
    }
    let template = ENVIRONMENT.get_template(name);
    template
        .and_then(|template| template.render(Serde(context)))
        .context(|| format!("cannot render the template {name}"))
}
