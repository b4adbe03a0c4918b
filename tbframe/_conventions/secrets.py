"""Tell the settings that are credentials, which get logged along with a job's arguments."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from tbframe._conventions.patterns import REMEMBERED, compiled

#: What a credential reads, unless it is asked for by its exact name.
HIDDEN = "<hidden>"

_SERVICES = (
    "access|account|admin|anthropic|api|app|auth|aws|azure|bearer|bot|client|comet|discord"
    "|encryption|gh|github|gitlab|hf|hub|hugging ?face|license|mlflow|neptune|oauth|openai|private"
    "|refresh|secret|service|session|signing|slack|ssh|subscription|telegram|wandb"
)
#: The words of a key, by how much they say. The first that fits counts.
_Sign = Literal["none", "password", "credential", "token", "key"]
_SIGNS: dict[_Sign, str] = {
    # Where a credential is kept, and a tokenizer's tokens.
    "none": r".* (file|path|dir|env|var|len|length|size)"
    r"|(.* )?(bos|eos|eot|eod|pad|unk|sep|cls|mask|start|stop|end|image|video|audio|special|class"
    r"|placeholder|initializer|instance|modifier|blank|delimiter|prefix|suffix|per|next|last|first"
    r"|trigger|concept|subject|unique|register|query|prompt) token",
    "password": r".*(password|passwd|passphrase)s?"
    r"|(.* )?(pwd|secrets?|(db|smtp|proxy|user|mail|ftp|redis|admin) (pass|pw))",
    "credential": r".*\b(\w*(password|passwd|passphrase)s?|secrets?|credentials?|\w*api ?keys?)\b.*"
    rf"|(.* )?(({_SERVICES}) ?(keys?|key id|token)|auth|authorization|bearer|cookies?|dsn"
    r"|webhook( url)?|connection string)",
    "token": "(.* )?token",
    "key": "(.* )?key",
}
#: A tokenizer's token, or a word for one to learn.
_WORD = r"[<\[].*[>\]]|.{,5}"
_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9+]{16})[A-Za-z0-9+/=_-]+"
_NO_VALUE = r"(?i)none|null|true|false|\$\{.*\}|"
_NUMBER = r"[-+.\de]{1,10}"

#: The forms of well-known keys, and of URLs that let their holder in.
_FORMS = (
    r"\b(hf_[A-Za-z0-9]{30}|sk-[\w-]{20}|gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{20}|glpat-[\w-]{20}"
    r"|xox[abprs]-[\w-]{10}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|wandb_v1_\w{20}"
    r"|eyJ[\w-]{8,512}\.eyJ|Bearer [\w.~+/=-]{8})"
    r"|PRIVATE KEY-----|://[^/\s:@]*:(?!\d+/)[^\s@]{1,256}@|https://\w{20,}@"
    r"|[?&]([\w-]*[Ss]ignature|sig)="
    r"|hooks\.slack\.com/services/|discord(app)?\.com/api/webhooks/"
)
#: A key and its value within a value, as JSON, a repr, a URL or a command line has them.
_SETTING = (
    r"""(?<![\w.-])(?=(--[\w.-]{1,80}(?=[ \t]+[^-\s])|[\w.-]{1,80}(?=["']?[ \t]*[:=]))"""
    r"""["']?[ \t]*[:=]?[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,&;)}]{1,256})))"""
)


def is_secret(key: str, value: object) -> bool:
    """Whether a setting is a credential or holds one, by its key or by the look of its value."""
    if isinstance(value, dict):
        return any(is_secret(f"{key}.{inner}", each) for inner, each in value.items())
    if isinstance(value, list | tuple):
        flags = ((flag, each) for flag, each in pairwise(value) if str(flag).startswith("--"))
        return any(is_secret(key, each) for each in value) or any(
            _is_named(flag, str(each)) for flag, each in flags if not str(each).startswith("--")
        )
    if isinstance(value, str) and holds_secret(value):
        return True
    return sounds_secret(key) and _is_named(key, str(value))


def sounds_secret(key: str) -> bool:
    """Whether its key could make a setting a credential. If not, only ``holds_secret`` can."""
    return _sign(key) != "none"


def holds_secret(text: str) -> bool:
    """Whether some text has the form of a credential in it, or a setting that is one."""
    if compiled(_FORMS).search(text):
        return True
    settings = compiled(_SETTING).findall(text) if re.search("[:=]|--", text) else []
    return any(_is_named(key, "".join(value)) for key, *value in settings)


def _is_named(key: str, value: str) -> bool:
    sign = _sign(key)
    if sign == "none" or compiled(_NO_VALUE).fullmatch(value):
        return False
    if compiled(_NUMBER).fullmatch(value):  # A password can be a number, ``secret_dim`` is none.
        return sign == "password"
    if sign == "token":
        return not compiled(_WORD).fullmatch(value)
    if sign == "key":  # Most are keys of a dict, such as ``metric_key``.
        return key == "--key" or bool(compiled(_RANDOM).fullmatch(value))
    return True


@lru_cache(REMEMBERED)
def _sign(key: str) -> _Sign:
    words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", key).lower()))
    return next((sign for sign, form in _SIGNS.items() if compiled(form).fullmatch(words)), "none")
