//! Makes `docs/reference/cli.md` of the commands' own help, and sees that it is current.

use std::collections::BTreeMap;

use clap::{Arg, Command};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/cli.md");

const HEAD: &str = "\
<!-- `cargo xtask generate cli` makes this page of the help texts in crates/cli. Edit those. -->

# The command line

This page lists every command and option of `interlog`, as `interlog COMMAND --help` does.
[The conventions](cli-conventions.md) say how commands connect, what they print and how they exit.
";

/// An option that this many commands have, word for word, is described once.
const SHARED_BY: usize = 4;

/// A command that takes options, with its name as it is typed.
struct Entry {
    name: String,
    command: Command,
}

/// An option or an argument.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    heading: Option<String>,
    flag: String,
    text: String,
}

#[test]
fn the_reference_is_current() {
    let page = page();
    if std::env::var_os("INTERLOG_WRITE_REFERENCE").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page, "run `cargo xtask generate cli`");
}

fn page() -> String {
    let mut root = interlog::command().disable_help_subcommand(true);
    root.build();
    let entries = Vec::from_iter(root.get_subcommands().flat_map(|command| entries("", command)));
    let mut counts = BTreeMap::<_, usize>::new();
    entries.iter().flat_map(Entry::rows).for_each(|row| *counts.entry(row).or_default() += 1);
    let shared = shared(counts);
    let (connection, others): (Vec<_>, Vec<_>) = shared.iter().cloned().partition(Row::is_of_connection);

    let mut blocks = vec![HEAD.trim_end().to_owned(), index(&entries)];
    blocks
        .extend(["## Connection options".into(), "Each command that talks to a server takes these.".into()]);
    blocks.push(table(&connection));
    blocks
        .extend(["## Shared options".into(), "These mean the same in each command that names them.".into()]);
    blocks.push(table(&others));
    for (index, entry) in entries.iter().enumerate() {
        blocks.extend(entry.section(&shared, &entries[..index]));
    }
    blocks.join("\n\n") + "\n"
}

/// Of the rows that are common enough, the commonest for each flag, so that a flag's name is enough to find its row.
fn shared(counts: BTreeMap<Row, usize>) -> Vec<Row> {
    let mut common = Vec::from_iter(
        counts.into_iter().filter(|(row, count)| row.flag.starts_with("`-") && *count >= SHARED_BY),
    );
    common.sort_by_key(|(_, count)| *count);
    BTreeMap::from_iter(common.into_iter().map(|(row, _)| (row.flag.clone(), row))).into_values().collect()
}

fn entries(parent: &str, command: &Command) -> Vec<Entry> {
    let name = format!("{parent}{}", command.get_name());
    if command.has_subcommands() {
        return command.get_subcommands().flat_map(|child| entries(&format!("{name} "), child)).collect();
    }
    vec![Entry { name, command: command.clone() }]
}

fn index(entries: &[Entry]) -> String {
    let link = |entry: &Entry| format!("[`{}`](#{})", entry.name, entry.name.replace(' ', "-"));
    wrapped(&format!("The commands are {}.", Vec::from_iter(entries.iter().map(link)).join(", ")))
}

impl Entry {
    fn rows(&self) -> Vec<Row> {
        let shown = self.command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help");
        shown.map(Row::of).collect()
    }

    fn section(&self, shared: &[Row], earlier: &[Self]) -> Vec<String> {
        let usage =
            self.command.clone().render_usage().to_string().replace("Usage: ", "").replace(" [OPTIONS]", "");
        let about = format!("{}.", prose(&self.command.get_about().unwrap().to_string()));
        let (common, own): (Vec<_>, Vec<_>) = self.rows().into_iter().partition(|row| shared.contains(row));
        let twin = earlier.iter().find(|other| own.len() > 1 && other.rows() == self.rows());
        let mut blocks = vec![format!("## {}", self.name)];
        let opening = |more: String| wrapped(&format!("`{usage}`: {about}{more}"));
        if let Some(Self { name, .. }) = twin {
            blocks
                .push(opening(format!(" It takes the options of [`{name}`](#{}).", name.replace(' ', "-"))));
        } else {
            blocks.push(opening(mention(&common, shared)));
            for rows in own.chunk_by(|one, next| one.group() == next.group()) {
                blocks.extend(rows[0].group().map(|heading| format!("**{}**", prose(heading))));
                blocks.push(table(rows));
            }
        }
        let notes = self.command.get_after_help().map(ToString::to_string).unwrap_or_default();
        blocks.extend(notes.split("\n\n").flat_map(paragraph));
        blocks
    }
}

fn mention(common: &[Row], shared: &[Row]) -> String {
    let connects = shared.iter().filter(|row| row.is_of_connection()).all(|row| common.contains(row));
    let named = common.iter().filter(|row| !(connects && row.is_of_connection()));
    let mut names = Vec::from_iter(named.map(|row| row.flag.clone()));
    names.extend(connects.then(|| "the connection options".to_owned()));
    match names.split_last() {
        None => String::new(),
        Some((only, [])) => format!(" It takes {only}."),
        Some((last, others)) => format!(" It takes {} and {last}.", others.join(", ")),
    }
}

impl Row {
    fn of(arg: &Arg) -> Self {
        let takes_values = arg.get_action().takes_values();
        let mut names = Vec::from_iter(arg.get_short().map(|short| format!("-{short}")));
        names
            .extend(arg.get_long_and_visible_aliases().into_iter().flatten().map(|long| format!("--{long}")));
        let value = arg.get_value_names().filter(|_| takes_values).map(|names| names.join(" "));
        let flag = format!("{} {}", names.join(", "), value.unwrap_or_default());

        let help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
        let (help, default) = help.split_once(" [default: ").unwrap_or((&help, ""));
        let mut text = format!("{}.", prose(help));
        let choices =
            Vec::from_iter(arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())));
        if takes_values && !choices.is_empty() {
            text += &format!(" One of {}.", choices.join(", "));
        }
        match arg.get_default_values().first().filter(|_| takes_values && !arg.is_hide_default_value_set()) {
            Some(value) => text += &format!(" Default: `{}`.", value.display()),
            None if default.is_empty() => {}
            None => text += &format!(" Default: {}.", prose(default.trim_end_matches(']'))),
        }
        text.extend(arg.get_env().map(|name| format!(" Variable: `{}`.", name.display())));
        Self { heading: arg.get_help_heading().map(str::to_owned), flag: format!("`{}`", flag.trim()), text }
    }

    fn is_of_connection(&self) -> bool {
        self.heading.as_deref() == Some("Connection")
    }

    fn group(&self) -> Option<&str> {
        self.heading.as_deref().filter(|_| !self.is_of_connection())
    }
}

fn table(rows: &[Row]) -> String {
    let line =
        |row: &Row| format!("\n| {} | {} |", row.flag.replace('|', "\\|"), row.text.replace('|', "\\|"));
    format!("| option | meaning |\n|---|---|{}", String::from_iter(rows.iter().map(line)))
}

/// What a help text indents is laid out by hand.
fn paragraph(text: &str) -> Vec<String> {
    let lines = Vec::from_iter(text.lines());
    let block = |lines: &[&str]| match lines[0].starts_with("  ") {
        true => format!("```text\n{}\n```", Vec::from_iter(lines.iter().map(|line| &line[2..])).join("\n")),
        false => wrapped(&prose(&lines.join(" "))),
    };
    lines.chunk_by(|one, next| one.starts_with("  ") == next.starts_with("  ")).map(block).collect()
}

/// Plain text as Markdown: flags, addresses and words with markup become code.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ';', ':']);
        let is_code = bare.starts_with("--") || bare.contains("://") || bare.contains(['*', '<', '{']);
        if is_code { format!("`{bare}`{}", &word[bare.len()..]) } else { word.to_owned() }
    };
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => Vec::from_iter(piece.split(' ').map(word)).join(" "),
        _ => piece.to_owned(),
    };
    Vec::from_iter(text.split('`').enumerate().map(piece)).join("`")
}

/// Lines of about 120 columns, broken outside code.
fn wrapped(text: &str) -> String {
    let (mut page, mut column) = (String::new(), 0);
    for word in text.split(' ') {
        let breaks = column + word.len() >= 120 && page.matches('`').count() % 2 == 0;
        page.extend((column > 0).then_some(if breaks { '\n' } else { ' ' }));
        column = if breaks { 0 } else { column } + word.len() + 1;
        page += word;
    }
    page
}
