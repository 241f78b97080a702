"""The address and the key of a model API, from the settings and the environment."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from tallow.budget.rates import LOCAL_PROVIDER
from tallow.config.night import Model

LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan")
NO_KEY = "no-key"
PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
LOCAL_MODEL_PORTS = (11434, 1234)
"""Those of Ollama and LM Studio."""
HOSTED_ONLY = re.compile(r"claude|gemini|grok|gpt-(?!oss)|^o\d", re.I)


@dataclass(frozen=True)
class Provider:
    key_variable: str
    url_variable: str
    url: str


PROVIDERS = {
    "openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "azure": Provider("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", ""),
    "anthropic": Provider("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
}


class Endpoint:
    def __init__(self, model: Model) -> None:
        provider = PROVIDERS[str(model.backend)]
        url = model.base_url or os.environ.get(provider.url_variable) or provider.url
        self.url = url.strip().rstrip("/")
        self.url_variable = (
            provider.url_variable if url not in (model.base_url, provider.url) else None
        )
        """This is the variable that gave the address, if one did."""
        self.key_variable = model.api_key_env or provider.key_variable
        self.key = os.environ.get(self.key_variable, "").strip()

    @property
    def host(self) -> str:
        """Return the host's name, or "" if the URL cannot be called."""
        return _host(self.url, ("http", "https"))

    @property
    def is_local(self) -> bool:
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith(LOCAL_SUFFIXES)


def provider_of(model: Model) -> str:
    """Return the local provider if the model runs on the user's own machines, or else "".

    A nearby address may be a gateway to paid models. One of those takes a key, or shows by name.
    """
    endpoint = Endpoint(model)
    if not (endpoint.host and endpoint.is_local) or HOSTED_ONLY.search(model.name or ""):
        return ""
    is_free = not endpoint.key or urlsplit(endpoint.url).port in LOCAL_MODEL_PORTS
    return LOCAL_PROVIDER if is_free else ""


def why_unusable(model: Model, table: str) -> str | None:
    endpoint, where = Endpoint(model), f"under {table} in tallow.toml"
    if not model.name:
        what = "deployment" if model.backend == "azure" else "model"
        return f'The "{model.backend}" backend needs a {what}. Set `name` {where}.'
    if not endpoint.host:
        return f"Set `base_url` {where} to the API's address, starting with http:// or https://."
    if not re.fullmatch(r"[A-Za-z_]\w*", endpoint.key_variable):
        return f"`api_key_env` {where} must be the name of a variable, not the key itself."
    if not endpoint.key and not endpoint.is_local:
        return (
            f"{endpoint.key_variable} is not set. Put the key for {endpoint.host} in it, "
            f"or name another variable with `api_key_env` {where}."
        )
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        return f"{endpoint.key_variable} holds characters that no key has. Copy the key again."
    return _why_proxy_is_unusable()


def proxy_variable(scheme: str) -> str | None:
    """Return the variable in force for a proxy's scheme, or "all" or "no". Lower case wins."""
    names = f"{scheme}_proxy", f"{scheme.upper()}_PROXY"
    name = next((name for name in names if name in os.environ), None)
    return name if name and os.environ[name] else None


def _why_proxy_is_unusable() -> str | None:
    """Return what is wrong with a proxy's address. The HTTP client reads all three as it starts."""
    exempt = os.environ.get(proxy_variable("no") or "", "")
    if "*" in map(str.strip, exempt.split(",")):
        return None
    for name in filter(None, map(proxy_variable, ("http", "https", "all"))):
        url = os.environ[name]
        if not _host(url if "://" in url else f"http://{url}", PROXY_SCHEMES):
            return (
                f"{name} holds no proxy that Tallow can use. Unset it, or write it as "
                "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
            )
    return None


def _host(url: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in schemes and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if is_usable and url.isprintable() and url == url.strip() else ""
