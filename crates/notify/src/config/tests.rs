use super::*;

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const HOOK: &str =
    "[[channel]]\nname = 'a'\ntype = 'webhook'\nurl = 'https://example.com/'\nsecret_env = 'HOOK'\n";
const CHAT: &str = "[[channel]]\nname = 'a'\ntype = 'telegram'\nbot_token_env = 'BOT'\n";

fn parse(text: &str) -> Result<Config, Fault> {
    let variable = |name: &str| match name {
        "HOOK" => Some(format!("\u{FEFF}{SECRET}\r\n")),
        "BOT" => Some("1:MARKED".into()),
        "QUOTED" => Some("\"1:MARKED\"".into()),
        _ => None,
    };
    Config::parse(text, Path::new("/no/such/folder"), &variable)
}

#[test]
fn a_file_is_read_as_editors_save_it() {
    let text =
        format!("\u{FEFF}{CHAT}to = [-100, 'approvers'] # both\n\ton = 'call.unknown'").replace('\n', "\r\n");
    let config = parse(&text).unwrap();
    let audience = config.channels[0].outlet.audience().unwrap();
    assert_eq!((&audience.fixed, audience.approvers), (&vec!["-100".to_owned()], true));
    assert_eq!(config.channels[0].on, [NoticeType::CallUnknown]);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause_and_no_secret() {
    let cases = [
        ("# nothing".to_owned(), 1, "no channel"),
        (HOOK.replace("[[channel]]", "[channel]"), 1, "[[channel]]"),
        (HOOK.replace("webhook", "pager"), 3, "`slack`"),
        (HOOK.replace("https://", ""), 4, "https://"),
        (HOOK.replace("//", "//me:MARKED@"), 4, "password"),
        (HOOK.replace("'HOOK'", "'UNSET'"), 5, "UNSET is not set"),
        (HOOK.replace("'HOOK'", "'whsec_MARKED'"), 5, "not its value"),
        (HOOK.replace("'HOOK'", "'BOT'"), 5, "whsec_"),
        (HOOK.replace("secret_env = 'HOOK'", "secret = 'MARKED'"), 5, "`secret_env`"),
        (HOOK.replace("secret_env = 'HOOK'", "secret_file = 'MARKED'"), 5, "cannot be read"),
        (HOOK.replace("secret_env = 'HOOK'", ""), 1, "needs `secret_env` or `secret_file`"),
        (HOOK.replace("'a'", "“a”"), 2, ""),
        (format!("{HOOK}on = ['part.wait']"), 6, "part.waiting"),
        (format!("{HOOK}when = 'tol == 1'"), 6, "tol"),
        (format!("{HOOK}to = 'approvers'"), 6, "takes no `to`"),
        (format!("{HOOK}{HOOK}"), 7, "earlier channel"),
        (CHAT.to_owned(), 1, "needs `to`"),
        (format!("{CHAT}to = 'ops'"), 5, "the id of a chat"),
        (format!("{CHAT}to = 1\nremind = '30'"), 6, "30m"),
        (format!("{CHAT}to = 1\notherwise = 2"), 6, "approvers"),
        (format!("{CHAT}to = 1").replace("BOT", "QUOTED"), 4, "copy it again"),
        (
            format!("{HOOK}[people.a]\naccounts = ['slack:U1']\n[people.b]\naccounts = ['slack:U1']"),
            9,
            "already",
        ),
    ];
    for (text, line, cause) in cases {
        let fault = parse(&text).err().unwrap_or_else(|| panic!("{text} was taken"));
        assert!(
            fault.line == line && fault.cause.contains(cause) && !fault.cause.contains("MARKED"),
            "{text}\n{fault}"
        );
    }
}
