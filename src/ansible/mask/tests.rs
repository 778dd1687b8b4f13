use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::json;

use super::index::PIECE;
use super::*;
use crate::testing::seeded;

fn masked(add: impl FnOnce(&mut Secrets), text: &str) -> String {
    let mut secrets = Secrets::default();
    add(&mut secrets);
    super::text(&[&secrets], text)
}

#[test]
fn a_value_is_hidden_whole_by_line_and_escaped() {
    let add =
        |secrets: &mut Secrets| secrets.add_value(&json!({"key": "first\"line\nsecond", "pin": 90210, "on": true}));
    assert_eq!(masked(add, r#"got "first\"line\nsecond", second, 90210, true"#), r#"got "***", ***, ***, true"#);
}

#[test]
fn a_value_is_hidden_however_it_is_quoted_or_encoded() {
    let add = |secrets: &mut Secrets| secrets.add_text(r#"a\b 'c' "é"/d"#);
    for form in [
        r#"a\\b 'c' \"é\"/d"#,
        r#"a\\b 'c' \"\u00e9\"/d"#,
        r#"a\\b \'c\' "é"/d"#,
        r#"a\\\\b \\'c\\' \"é\"/d"#,
        r#"a\b '"'"'c'"'"' "é"/d"#,
        r#"a\b ''c'' "é"/d"#,
        r#"ab", "c", "é/d"#,
        "a%5Cb%20%27c%27%20%22%C3%A9%22/d",
        "a%5Cb+%27c%27+%22%C3%A9%22%2Fd",
        "YVxiICdjJyAiw6kiL2Q=",
    ] {
        assert_eq!(masked(add, &format!("<{form}>")), "<***>", "{form}");
    }
}

#[test]
fn a_key_is_hidden_unless_it_is_like_the_name_of_a_field() {
    let fields = json!({"password": 1, "api_key": 1, "apiKey": 1, "API_KEY": 1, "AccessKeyId": 1, "DNSName": 1, "ipv4": 1, "hunter2": 1, "Otter5Marble": 1});
    let keys = Vec::from_iter(fields.as_object().unwrap().keys().cloned()).join(" ");
    let shown = masked(|secrets| secrets.add_value(&json!({"db2_login7": fields})), &format!("db2_login7 {keys}"));
    assert_eq!(shown, "db2_login7 password api_key apiKey API_KEY AccessKeyId DNSName ipv4 *** ***");
}

#[test]
fn a_key_that_is_looped_over_is_hidden_but_takes_no_word_out_of_other_outputs() {
    let mut secrets = Secrets::default();
    secrets.add_file(r#"{"tok_9f3a": "billing", "cluster": {"server": 1}}"#);
    secrets.add_variables(&json!({"north": 1}));
    assert_eq!(["tok_9f3a", "server", "north"].map(|item| secrets.add_if_key(item)), [true, true, false]);
    let outputs = json!({"server_url": "at tok_9f3a", "keys": ["server", "north"]});
    assert_eq!(value(&[&secrets], outputs), json!({"server_url": "at ***", "keys": ["***", "north"]}));
}

#[test]
fn a_boolean_is_not_hidden_for_its_quotes_or_a_comment() {
    for file in ["DEBUG=\"false\"", "verify: 'true'", "tls: true # for now"] {
        assert_eq!(masked(|secrets| secrets.add_file(file), "true or false"), "true or false", "{file}");
    }
}

#[test]
fn outputs_whose_keys_are_hidden_stay_apart() {
    let mut secrets = Secrets::default();
    secrets.add_value(&json!(["first", "second"]));
    assert_eq!(value(&[&secrets], json!({"first": 1, "second": 2})), json!({"***": 1, "*** (2)": 2}));
}

#[test]
fn a_credential_is_read_as_yaml_and_as_a_shell_reads_it() {
    for file in [r#"password: "hun\\ter\"2""#, r#"export PASSWORD="hun\\ter\"2""#, r#"PASSWORD='hun\ter"'2"#] {
        assert_eq!(masked(|secrets| secrets.add_file(file), r#"<hun\ter"2>"#), "<***>", "{file}");
    }
}

#[test]
fn a_long_url_hides_no_part_of_another() {
    let url =
        |name| format!("https://storage.example.com/backups/{name}/with/a/path/that/is/long/enough/to/be/in/pieces");
    assert_eq!(masked(|secrets| secrets.add_text(&url("ours")), &url("else")[..45]), url("else")[..45]);
}

#[test]
fn overlapping_secrets_leave_nothing_of_either() {
    assert_eq!(masked(|secrets| secrets.add_value(&json!(["abcdef", "defghé"])), "<abcdefghé>"), "<***>");
}

#[test]
fn values_inside_a_credential_are_hidden_on_their_own() {
    for file in ["token = hunter2\n", "{\"auth\": {\"token\": \"hunter2\"}}", "https://me:hunter2@example.com/x\n"] {
        assert_eq!(masked(|secrets| secrets.add_file(file), "refused hunter2"), "refused ***", "{file}");
    }
}

#[test]
fn a_setting_is_hidden_in_every_form_and_a_boolean_is_not() {
    for (settings, value) in [
        ("export TOKEN=\"hunter two\"", "hunter two"),
        ("one become=True password={hunter2 user=me", "{hunter2"),
        ("[all:vars]\r\npassword = hunter two\r\nbecome = True\r\n", "hunter two"),
        ("all: {hosts: {one: {become: True, password: hunter2}}}", "hunter2"),
        (r#"{"all":{"port":1,"password":"hunter two"}}"#, "hunter two"),
        ("pins:\n  - 12e34\n", "12e34"),
        ("me:hunter2", "hunter2"),
    ] {
        let text = masked(|secrets| secrets.add_settings(settings), &format!("True: <{value}>"));
        assert_eq!(text, "True: <***>", "{settings}");
    }
}

#[test]
fn a_long_secret_takes_memory_in_proportion() {
    let mut secrets = Secrets::default();
    secrets.add_text(&(' '..='~').cycle().take(20_000).collect::<String>());
    assert!(secrets.index.size() < 20 * 20_000);
}

#[test]
fn an_inventory_hides_its_passwords_and_not_its_hosts() {
    for inventory in [
        "[webs:vars]\nweb-1 ansible_host=10.0.0.1 ansible_password='hunter two'\n",
        "webs:\n  hosts:\n    web-1:\n      ansible_host: 10.0.0.1\n      ansible_password: hunter two\n",
    ] {
        let text = masked(|secrets| secrets.add_settings(inventory), "web-1 at 10.0.0.1 refused hunter two");
        assert_eq!(text, "web-1 at 10.0.0.1 refused ***");
    }
}

const FORMS: [&str; 9] = [
    "token=@",
    "[default]\ntoken = @\nother = false",
    "export TOKEN='@'",
    "token: \"@\"",
    "tokens:\n  - @",
    "{\"auth\": [{\"token\": \"@\"}]}",
    "all: {vars: {token: @}}",
    "web-1 ansible_password=@ ansible_port=22",
    "https://me:@@example.com/x",
];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn exactly_the_characters_within_a_secret_are_hidden(
        secrets in prop::collection::vec("[aé]{4,6}", 1..4),
        text in "[aé]{0,12} [aé]{0,12}",
    ) {
        let covers = |start: usize, at: usize| {
            secrets.iter().any(|secret| text[start..].starts_with(secret) && (start..start + secret.len()).contains(&at))
        };
        let is_hidden = |at: usize| text.char_indices().any(|(start, _)| covers(start, at));
        let plain: String = text.char_indices().filter(|(at, _)| !is_hidden(*at)).map(|(_, c)| c).collect();
        prop_assert_eq!(masked(|all| all.add_value(&json!(secrets)), &text).replace(HIDDEN, ""), plain);
    }

    #[test]
    fn of_a_long_secret_that_was_cut_less_than_a_piece_is_left(seed: u8, length in 0..1200_usize) {
        let secret: String = (0..50).map(|at| crate::text::digest(&(seed, at))).collect();
        let shown = masked(|secrets| secrets.add_text(&secret), &secret[..length]);
        prop_assert!(shown.replace(HIDDEN, "").len() < PIECE, "{}", shown);
    }

    #[test]
    fn of_a_token_no_more_than_the_ends_of_any_part_are_left(seed: u8, start in 0..100_usize, length in 0..140_usize) {
        let token: String = (0..10).map(|at| crate::text::digest(&(seed, at))).collect();
        let shown = masked(|secrets| secrets.add_text(&format!("Bearer {token}")), &token[start..start + length]);
        prop_assert!(shown.replace(HIDDEN, "").len() < 2 * PIECE, "{}", shown);
    }

    #[test]
    fn a_value_is_hidden_wherever_it_stands_in_base64(before in "[a-z:]{0,5}", secret in "[A-Z?>]{6,90}", after in "[a-z]{0,3}") {
        let shown = masked(|secrets| secrets.add_text(&secret), &BASE64_STANDARD.encode(format!("{before}{secret}{after}")));
        prop_assert!(shown.replace([ '*', '='], "").len() <= (before.len() + after.len()) * 4 / 3 + 3, "{}", shown);
    }

    #[test]
    fn a_password_is_picked_out_of_a_file_in_any_form(
        password in "[a-z0-9][a-zA-Z0-9é=:+_.!$%&#-]{2,12}[a-zA-Z0-9=]",
        form in prop::sample::select(&FORMS),
        ending in prop::sample::select(&["\n", "\r\n"]),
    ) {
        let file = format!("{}\n", form.replacen('@', &password, 1)).replace('\n', ending);
        prop_assert_eq!(masked(|secrets| secrets.add_file(&file), &format!("<{password}>")), "<***>");
    }
}
