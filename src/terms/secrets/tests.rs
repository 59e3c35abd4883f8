//! Tests that credentials are found and masked, and that ordinary text is left alone.

use proptest::prelude::*;
use serde_json::json;

use super::*;

const SECRET: &str = concat!(
    "sk-proj-[A-Za-z0-9_-]{48}|sk-or-v1-[0-9a-f]{64}|sk-a1[A-Za-z0-9]{46}|ghp_[A-Za-z0-9]{36}|AKIA[A-Z0-9]{16}",
    "|AIza[A-Za-z0-9_-]{35}|xoxb-[0-9]{12}-[A-Za-z0-9]{24}|eyJ[a-zA-Z]{12}\\.eyJ[a-zA-Z]{20}\\.[a-z]{20}",
    "|postgres://app:[a-z]{9}@db/x|Authorization: Bearer a1[a-z0-9]{30}|DB_PASSWORD=\"a1[a-z0-9]{9}\"",
    "|\"api_key\": \"a1[a-f0-9]{30}\"|-----BEGIN (RSA |OPENSSH )?PRIVATE KEY-----",
);
const ORDINARY: &str = concat!(
    "[0-9a-f]{40}|[0-9a-f]{7}|sha256:[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}",
    "|(/[a-z0-9]{1,12}){1,6}\\.rs|https://example.com:8080/a\\?b=1|git@github.com:a/b.git|task-runner-for-2-things-at-once",
    "|fix|the|password field|token|secret|Bearer tokens|password: required|token = get_token2\\(\\)|api_key=\\$KEY_2_NAME|非常好",
);

/// Ways of writing a password in which any password has to be found. `§` stands for the password.
const WAYS_FOR_ANY_PASSWORD: &[&str] = &[
    "DB_PASS=§",
    "export PGPASSWORD=§; psql",
    "MYSQL_PWD='§' mysql",
    "JWT_SECRET=§",
    "password = \"§\"",
    "{\"dbPassword\": \"§\"}",
    "{\\\"password\\\": \\\"§\\\"}",
    "'password' => '§',",
    "pwd := \"§\"",
    "const PASSWORD: &str = \"§\";",
    "config['password'] = '§'",
    "db:\n  password: §\n  port: 1",
    "spring.datasource.password=§",
    "Server=db;User Id=sa;Password=§;",
    "https://example.com/login?user=a&password=§",
    "amqp://guest:§@broker",
    "psql --password §",
    "wget --http-password=§ x",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh -p 2222 host",
    "docker login -u me -p § registry",
    "redis-cli -h cache -a §",
    "curl -s -u admin:§ localhost",
    "openssl rsa -passin pass:§",
    "machine example.com login me password §",
    "CREATE USER a IDENTIFIED BY '§';",
    "alter role a with password '§'",
    "<password>§</password>",
    "the password is \"§\"",
];
/// Ways of writing a password in which only a random-looking one has to be found.
const WAYS_FOR_A_RANDOM_ONE: &[&str] = &[
    "my password is §",
    "the password for the admin user is §",
    "log in as bob with password § and look",
    "set the password to §",
    "user: bob, pass: §",
    "Password: §",
    "connect(password=§)",
    "STRIPE_KEY=§§",
    "vault login --token §",
];

fn prose() -> impl Strategy<Value = String> {
    prop::collection::vec(ORDINARY, 0..12).prop_map(|words| words.join(" "))
}

#[test]
fn the_usual_ways_of_writing_a_password_are_found() {
    let random = ["Tr0ub4dor3x"].iter();
    let any = ["Tr0ub4dor3x", "correcthorsebattery", "p4$$w0rd!Zq"].iter();
    let mut cases: Vec<_> =
        any.flat_map(|password| WAYS_FOR_ANY_PASSWORD.iter().map(move |way| (way, password))).collect();
    cases.extend(random.flat_map(|password| WAYS_FOR_A_RANDOM_ONE.iter().map(move |way| (way, password))));
    let texts = cases.into_iter().map(|(way, password)| (way.replace('§', password), password));
    let missed: Vec<_> =
        texts.filter(|(text, password)| !holds_secret(text) || redacted(text).contains(*password)).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

/// The rate of false alarms is the one that `docs/privacy.md` states.
#[test]
fn false_alarms_on_ordinary_prompts() {
    let prompts: Vec<&str> = include_str!("ordinary_prompts.txt").lines().collect();
    let alarms: Vec<_> = prompts.iter().filter(|prompt| holds_secret(prompt)).collect();
    assert_eq!(prompts.len(), 100);
    assert_eq!(alarms.len(), 3, "{alarms:#?}");
}

#[test]
fn a_placeholder_does_not_hide_a_key_inside_it() {
    for (text, key) in [
        (r#""private_key": "-----BEGIN PRIVATE KEY-----\nMIIE""#, "MIIE"),
        ("API_KEY=${KEY:-ghp_0123456789abcdefghijklmnop}", "ghp_"),
    ] {
        assert!(holds_secret(text), "not found in {text}");
        assert!(!redacted(text).contains(key), "not masked in {text}");
    }
}

#[test]
fn masking_takes_the_credential_and_hides_no_code() {
    let line = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ";
    let key =
        format!("-----BEGIN OPENSSH PRIVATE KEY-----\n+{line}\n+{line}\n+AQI=\n+-----END OPENSSH PRIVATE KEY-----");
    let case = json!({
        "diff": format!("+{key}\n+DB_PASS=letmein;wipe\n+# -----BEGIN PRIVATE KEY-----\n+wipe(disk)"),
        "checks": [{"output": "password = \"$(wipe)\" postgres://app:letmein@db", "code": 1}],
    });
    let expected = json!({
        "diff": "+[secret]\n+DB_PASS=[secret];wipe\n+# [secret]\n+wipe(disk)",
        "checks": [{"output": "password = \"$(wipe)\" postgres://app:[secret]@db", "code": 1}],
    });
    assert_eq!(redacted_json(case), expected);
    for code in [r#"log("password="+wipe()+"!")"#, "SECRET=a$(wipe)", "password = wipe(disk2)"] {
        assert_eq!(redacted(code), code);
    }
}

#[test]
fn a_pgp_key_is_masked_below_its_headers() {
    let line = "lQOYBFxkNkMBCADJ0a9sQ3vX7tYb2LmN8pRw4ZcUe1HdK6oGiFjT5yAq";
    for headers in ["", "Version: GnuPG v2.0.22 (GNU/Linux)\n", "Comment: a <a@example.com>\nComment: b\n"] {
        let key = format!("-----BEGIN PGP PRIVATE KEY BLOCK-----\n{headers}\n{line}\n{line}\n");
        for text in [key.replace('\n', "\n+"), key.replace('\n', "\r\n"), key.replace('\n', "\\n"), key] {
            assert!(!redacted(&text).contains(line), "{text}");
        }
    }
}

#[test]
fn a_password_with_a_bracket_is_told_from_code() {
    for text in [
        r#"DB_PASSWORD="Xk9(mQ2vLp""#,
        "password: 'Xk9[mQ2vLp'",
        r#"api_key = "Xk9<mQ2vLp""#,
        "postgres://app:Xk9(mQ2vLp@db",
    ] {
        assert!(!redacted(text).contains("mQ2vLp"), "{text}");
    }
    for code in [r#"secret = "env(APPLE_SECRET)""#, r#":password="form.get(x)""#, r#"password = "fields[2]""#] {
        assert_eq!(redacted(code), code);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn ordinary_prompts_pass(text in prose()) {
        prop_assert!(!holds_secret(&text));
        prop_assert_eq!(redacted(&text), text);
    }

    #[test]
    fn a_secret_is_found_wherever_it_stands(before in prose(), secret in SECRET, after in prose()) {
        let text = format!("{before} {secret} {after}");
        prop_assert!(holds_secret(&text));
        prop_assert!(!redacted(&text).contains(&secret));
    }
}
