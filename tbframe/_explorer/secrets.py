"""Tell the hyperparameters that are credentials, which get logged along with a job's arguments."""

import re
from collections.abc import Iterable

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
#: Matched against a name as ``_its_words_``.
_PASSWORD = re.compile(r"_(\w*(password|passwd|passphrase)s?|pwd|secrets?)_")
_KEY = re.compile(
    r"_(\w*api_?keys?|(access|account|auth|private|secret|ssh|wandb|comet|license|openai)_?key(_id)?"
    r"|credentials?|authorization|bearer|cookie|webhook(_url)?|connection_string)_$"
    r"|_(auth|api|access|hub|hf)?token_$"
)
#: A tokenizer's, which are no credentials.
_SPECIAL_TOKEN = re.compile(r"_(bos|eos|pad|unk|sep|cls|mask|start|stop|end|image|special)_token_$")
#: The forms of well-known keys, and a URL with a password in it.
_SECRET_VALUE = re.compile(
    r"\b(hf_[A-Za-z0-9]{30,}|sk-[\w-]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}\b)"
    r"|(?<=://)[^/\s:@]*:[^/\s@]+(?=@)"
)
#: A name and its value as JSON, YAML, a repr, a command line or a Markdown table has them.
_SETTING = re.compile(
    r"""(?<![\w.-])(?=([\w.-]{1,80})["']?[ \t]*[:=|][ \t]*"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,|)}]+)))"""
)
_NO_VALUE = re.compile(r"none|null|true|false|", re.IGNORECASE)


def is_secret(name: str, values: Iterable[object]) -> bool:
    """By its name, or because a value has the form of a key or holds a secret setting."""
    distinct = {str(value) for value in values}
    return any(_is_secret_setting(name, text) or redacted(text) != text for text in distinct)


def redacted(text: str) -> str:
    """Text such as a logged config, with stars for the secrets in it."""
    pieces, done = list[str](), 0
    for setting in _SETTING.finditer(text):
        start, end = setting.span(setting.lastindex or 0)
        if start >= done and _is_secret_setting(setting[1], text[start:end]):
            pieces += text[done:start], "***"
            done = end
    return _SECRET_VALUE.sub("***", "".join(pieces) + text[done:])


def _is_secret_setting(name: str, value: str) -> bool:
    """A number can be a password, but ``bits_per_token`` and ``secret_len`` are neither."""
    words = f"_{_WORD_START.sub('_', name).lower().strip('_')}_"
    if _NO_VALUE.fullmatch(value) or _SPECIAL_TOKEN.search(words):
        return False
    if re.fullmatch(r"[-+.\de]{1,10}", value):
        return bool((found := _PASSWORD.search(words)) and found.end() == len(words))
    return bool(_PASSWORD.search(words) or _KEY.search(words))
