"""Which files hold secrets, by their names and by their text."""

import re
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import PurePath

from toolbind._internal.redaction import HIDDEN, Redactor

_NAMES = """
.env .env.* .env-* .env_* *.env *.env.* .envrc .flaskenv .dev.vars
.ssh .gnupg .aws .azure .kube .docker .git .modelscope .password-store
.netrc _netrc .pgpass pgpass.conf .my.cnf .s3cfg .ossutilconfig .pypirc .npmrc .git-credentials .htpasswd .vault-token
id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.ppk *.p8 *.p12 *.pfx *.jks *.keystore *.kdbx
.secrets secrets credentials *credentials.json credentials.y*ml credentials.toml secrets.json secrets.y*ml *secrets.toml
client_secret*.json service[-_]account*.json token.json kubeconfig *.tfstate *.tfstate.* *.tfvars
mcp.json .mcp.json mcp_config.json *mcp_settings.json claude_desktop_config.json .*_history
"""
_PATTERNS = _NAMES.split()
_FOLDER_PAIRS = {(".config", "gcloud"), (".config", "gh"), ("huggingface", "token"), ("huggingface", "stored_tokens")}
_HARMLESS_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])+(?:[\w+/]{20}|[\w-]+: )")
_TOKENS = re.compile(
    r"\b(?:(?:AKIA|LTAI|AKID)[A-Za-z0-9]{16,}|(?:gh[pousr]|gsk|hf)_[A-Za-z0-9]{30,}"
    r"|(?:github_pat_|glpat-|xox[abp]-|xai-|lsv2_|AIza|bce-v3/)[\w/-]{20,})",
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"(://[^/\s:@\"']{0,200}:)(?![$<{%*])[^/\s@\"']{1,200}(?=@)")
# `password = "..."` in code or settings. A value with no digit is taken for a placeholder or a variable's name.
_SETTING = re.compile(
    r"""((?:api[_-]?key|secret[_-]?key|access[_-]?key|secret|token|passw(?:or)?d)["']?[ \t]*[:=][ \t]*["']?)"""
    r"""(?=[\w+/=~!@#%^&*.-]{0,200}\d)(?=[\w+/=~!@#%^&*.-]{0,200}[A-Za-z])[\w+/=~!@#%^&*.-]{8,}+(?![(\[])""",
    re.IGNORECASE | re.ASCII,
)


def has_secret_name(path: PurePath) -> bool:
    """Whether the file, or a folder above it, has a name under which keys are kept."""
    # Windows ignores letter case, a closing dot or space, and a stream's name after a colon.
    parts = [part.lower().partition(":")[0].rstrip(". ") for part in path.parts]
    if not _FOLDER_PAIRS.isdisjoint(pairwise(parts)):
        return True
    return any(
        fnmatchcase(part, pattern) for part in parts if not part.endswith(_HARMLESS_ENDINGS) for pattern in _PATTERNS
    )


def holds_private_key(text: str) -> bool:
    return _PRIVATE_KEY.search(text) is not None


def without_secrets(text: str) -> str:
    text = _TOKENS.sub(HIDDEN, Redactor()(text))
    return _SETTING.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1{HIDDEN}", text))
