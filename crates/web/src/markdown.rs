//! An agent's Markdown as HTML. `pulldown-cmark` parses it; every tag here is ours, and all text is escaped.
//!
//! Raw HTML stays text, no image is loaded, and the only thing that can be clicked is an address itself.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag};
use url::Url;

use crate::text::{exact, prose};

/// Past this a text is shown as it is, since a text that streams is parsed again for each update.
const LONGEST_BYTES: usize = 256 << 10;

/// Tags that are nested deeper are left out, though not their text.
const DEEPEST: usize = 24;

pub fn render(text: &str) -> Markup {
    if text.len() > LONGEST_BYTES {
        return html! { p.prose { (prose(text)) } };
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer::default();
    Parser::new_ext(text, options).for_each(|event| writer.write(event));
    PreEscaped(writer.html)
}

#[derive(Default)]
struct Writer {
    html: String,
    /// What closes each open tag.
    open: Vec<Closing>,
    columns: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
    /// An address that came next would read as the rest of the text before it.
    is_in_word: bool,
}

enum Closing {
    Tags(&'static str),
    /// `start` is where the link's words begin, and `is_joined` that no space stands before them.
    Link {
        address: String,
        start: usize,
        is_joined: bool,
    },
}

impl Writer {
    fn write(&mut self, event: Event) {
        let piece = match event {
            Event::Start(tag) => return self.start(tag),
            Event::End(_) => match self.open.pop() {
                Some(Closing::Tags(tags)) => PreEscaped(tags.to_owned()),
                Some(Closing::Link { address, start, is_joined }) => self.link(&address, start, is_joined),
                None => return,
            },
            Event::Code(code) => html! { code { (self.text(&code)) } },
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.text(&text),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => {
                self.is_in_word = false;
                html! { br; }
            }
            Event::Rule => html! { hr; },
            Event::TaskListMarker(is_done) => html! { @if is_done { "☑ " } @else { "☐ " } },
        };
        self.html.push_str(&piece.0);
    }

    fn text(&mut self, text: &str) -> Markup {
        self.is_in_word =
            text.chars().next_back().map_or(self.is_in_word, |last| !matches!(last, ' ' | '\n'));
        prose(text)
    }

    fn start(&mut self, tag: Tag) {
        self.is_in_word &= matches!(
            tag,
            Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strong | Tag::Strikethrough
        );
        let numbered;
        let (opening, closing) = match tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let (address, start) = (dest_url.into_string(), self.html.len());
                return self.open.push(Closing::Link { address, start, is_joined: self.is_in_word });
            }
            _ if self.open.len() >= DEEPEST => (" ", ""),
            Tag::Paragraph => ("<p dir=\"auto\">", "</p>"),
            // An agent's heading must not pass for one of the page's.
            Tag::Heading { .. } => ("<p class=\"title\" dir=\"auto\">", "</p>"),
            Tag::BlockQuote(_) => ("<blockquote>", "</blockquote>"),
            Tag::CodeBlock(_) => ("<pre><code>", "</code></pre>"),
            Tag::HtmlBlock => ("<p class=\"prose\">", "</p>"),
            Tag::List(Some(first)) => {
                numbered = format!("<ol start=\"{first}\">");
                (numbered.as_str(), "</ol>")
            }
            Tag::List(None) => ("<ul>", "</ul>"),
            Tag::Item => ("<li>", "</li>"),
            Tag::Table(columns) => {
                self.columns = columns;
                (
                    "<div class=\"grid\" tabindex=\"0\" role=\"group\" aria-label=\"Table\"><table>",
                    "</table></div>",
                )
            }
            Tag::TableHead | Tag::TableRow => {
                (self.column, self.is_in_head) = (0, tag == Tag::TableHead);
                ("<tr>", "</tr>")
            }
            Tag::TableCell => self.cell(),
            Tag::Emphasis => ("<em>", "</em>"),
            Tag::Strong => ("<strong>", "</strong>"),
            Tag::Strikethrough => ("<s>", "</s>"),
            _ => ("", ""),
        };
        self.html.push_str(opening);
        self.open.push(Closing::Tags(closing));
    }

    fn cell(&mut self) -> (&'static str, &'static str) {
        let is_right = self.columns.get(self.column) == Some(&Alignment::Right);
        self.column += 1;
        match (self.is_in_head, is_right) {
            (true, true) => ("<th scope=\"col\" class=\"right\">", "</th>"),
            (true, false) => ("<th scope=\"col\">", "</th>"),
            (false, true) => ("<td class=\"right\">", "</td>"),
            (false, false) => ("<td>", "</td>"),
        }
    }

    /// What follows a link's words: its address in brackets. Words that only repeat the address give way to it.
    fn link(&mut self, address: &str, start: usize, is_joined: bool) -> Markup {
        self.is_in_word = true;
        let is_bare =
            self.html.get(start..).is_some_and(|words| words.is_empty() || words == prose(address).0);
        // A user name in an address is there to pass for its host.
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let shown = match Url::parse(address).ok().filter(is_plain) {
            Some(url) => {
                html! { a href=(url) target="_blank" rel="noopener noreferrer" { bdi dir="ltr" { (url) } } }
            }
            None => exact(address),
        };
        if is_bare {
            self.html.truncate(start);
        }
        html! { @if is_bare && !is_joined { (shown) } @else { " (" (shown) ")" } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(text: &str) -> String {
        render(text)
            .into_string()
            .replace(" dir=\"auto\"", "")
            .replace(" target=\"_blank\" rel=\"noopener noreferrer\"", "")
    }

    #[test]
    fn html_stays_text_and_nothing_is_loaded() {
        for text in [
            "<script>x</script>",
            "a <img src=x onerror=y>",
            "![cat](https://a.test/c.png)",
            "```\"><img\nx\n```",
        ] {
            assert!(!drawn(text).contains("<script") && !drawn(text).contains("<img"), "{}", drawn(text));
        }
        assert!(drawn("a&#x202e;b").contains("U+202E"));
    }

    #[test]
    fn only_an_address_can_be_clicked_and_it_is_the_real_one() {
        let link = |to: &str| format!("<a href=\"{to}\"><bdi dir=\"ltr\">{to}</bdi></a>");
        assert_eq!(
            drawn("[https://bank.test](https://evil.test)"),
            format!("<p>https://bank.test ({})</p>", link("https://evil.test/"))
        );
        assert_eq!(drawn("<https://bаnk.test/>"), format!("<p>{}</p>", link("https://xn--bnk-6cd.test/")));
        for text in [
            "[a](javascript:alert(1))",
            "[a](/sign-out)",
            "[a](//b.test)",
            "[a](https://bank.test@evil.test)",
        ] {
            assert!(!drawn(text).contains("<a"), "{text}");
        }
    }

    #[test]
    fn an_address_is_never_joined_to_the_text_before_it() {
        for before in ["https://bank.test/?next=", "`a`", "**a**", "a\u{200a}", "<https://bank.test>"] {
            for link in ["[](https://evil.test)", "<https://evil.test>", "![](https://evil.test)"] {
                let html = drawn(&format!("{before}{link}"));
                assert!(html.contains(" (<a href=\"https://evil.test/\""), "{html}");
            }
        }
        for before in ["see ", "see\n", "see\n\n", "see\n- "] {
            assert!(!drawn(&format!("{before}<https://a.test>")).contains('('), "{before}");
        }
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let html = drawn(&format!("{}deep", "> ".repeat(20_000)));
        assert!(html.contains("deep") && html.matches("<blockquote>").count() == DEEPEST);
    }
}
