import pytest

from tallow.system.redact import MARK, redact, redact_known

BODY = "a1B2c3D4" * 5
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(
            ("Use {} here.", prefix + BODY)
            for prefix in ("sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "AIza", "hf_")
        ),
        ("id {}", "AKIA" + "A1" * 8),
        ("密钥是{}。", f"sk-{BODY}"),
        (r'"one\n{}"', f"sk-{BODY}"),
        ("cookie {};", f"eyJ{BODY}.{BODY}.{BODY}"),
        ("a\n{}\nb", f"{BEGIN}\nProc-Type: 4\nDEK-Info: x\n{BODY}\n{END}"),
        ("{}\nIt was cut short.", f"{BEGIN}\n{BODY}\n{BODY}"),
        ("postgres://me:{}@db/x", "p@ss"),
        ("Authorization: Bearer {}", BODY),
        ("password={} next", "hunter"),
        ("DB_PASSWORD: {}", "hunter22"),
        ('{{"password": "{}"}}', "two words"),
        (r"{{\"apiKey\": \"{}\"}}", BODY),
        ("?access_token={}&page=2", BODY),
        ("AWS_SECRET_ACCESS_KEY = {}", f"{BODY}/+"),
    ],
)
def test_a_secret_is_removed_and_the_rest_stays(template, secret):
    assert redact(template.format(secret)) == template.format(MARK)
    assert redact(template.format(MARK)) == template.format(MARK)


@pytest.mark.parametrize(
    "text",
    [
        "Reset the password: open Settings. The bearer of bad news.",
        "task-management-system-for-2026 and sk-learn-compatible-estimators",
        "max_tokens=4096, token = next_token, token = tokens[0], secret = load2(path)",
        "def login(password: str): connect(password=password, api_key=settings.api_key)",
        'password == other; password="${PASSWORD}"; password=None; api_key=<your key>',
        'api_key_env = "OPENAI_API_KEY"',
        "https://example.com:8080/a@b and git@example.com:a/b.git",
        "commit 6484d01f6484d01f6484d01f6484d01f6484d01f",
    ],
)
def test_prose_and_code_are_left_alone(text):
    assert redact(text) == text


def test_known_values_are_those_of_secret_looking_variables(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "plain.value")
    monkeypatch.setenv("MY_TOKEN", "plain.value.longer")
    monkeypatch.setenv("MAX_TOKENS", "10000000")
    monkeypatch.setenv("PGPASSWORD", "postgres")
    kept = "10000000 postgres password=hunter"
    assert redact_known(f"plain.value plain.value.longer {kept}") == f"{MARK} {MARK} {kept}"


@pytest.mark.parametrize("unit", ["sk-", "eyJ", "://a:", f"{BEGIN} ", "token=a ", "bearer ", " "])
def test_a_long_near_miss_is_got_through(unit):
    text = unit * (400_000 // len(unit))
    assert redact(text) == text
