"""Which providers there are, how a model is named, and how each is reached."""

import os
import re
from typing import NamedTuple

from pydantic import AnyHttpUrl, TypeAdapter, ValidationError

from llm_qc.core.errors import InputError
from llm_qc.llm.protocol import Connection, RequestFailed

MODEL_VARIABLE = "LLM_QC_MODEL"


class Provider(NamedTuple):
    default_model: str
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str
    path: str = ""
    """Where Chat Completions sits under the URL that the provider's own tools are given."""

    @property
    def key(self) -> str:
        return next(filter(None, (os.getenv(name, "").strip() for name in self.key_variables)), "")

    @property
    def own_url(self) -> str:
        return os.getenv(self.url_variable, "").strip()


# In the order in which `auto` tries them.
PROVIDERS = {
    "anthropic": Provider(
        "claude-sonnet-4-6",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
    ),
    "openai": Provider(
        "gpt-5.4-mini", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1"
    ),
    "google": Provider(
        "gemini-flash-latest",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "/v1beta/openai",
    ),
    "openrouter": Provider(
        "anthropic/claude-sonnet-4.6",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
    ),
    "ollama": Provider(
        "llama3.1", ("OLLAMA_API_KEY",), "OLLAMA_HOST", "http://127.0.0.1:11434", "/v1"
    ),
}


def resolve(model: str) -> str:
    """`model` with `auto` and bare providers spelled out. Commas separate failovers."""
    return ",".join(dict.fromkeys(_resolve_one(part.strip()) for part in model.split(",")))


def _resolve_one(model: str) -> str:
    if model.lower() == "auto":
        model = _first_configured()
    provider, _, name = model.partition(":")
    provider = provider.lower()
    if provider not in PROVIDERS:
        raise InputError(
            f"Model {model!r} names no provider. Write it as anthropic:claude-sonnet-4-6, "
            f"with one of {', '.join(PROVIDERS)}, or write auto."
        )
    return f"{provider}:{name.strip() or PROVIDERS[provider].default_model}"


def _first_configured() -> str:
    for name, provider in PROVIDERS.items():
        if provider.key or (name == "ollama" and provider.own_url):
            return name
    keys = ", ".join(p.key_variables[0] for name, p in PROVIDERS.items() if name != "ollama")
    raise InputError(f"Model 'auto' found no provider. Set one of {keys} or OLLAMA_HOST.")


def connect(name: str, timeout: float) -> Connection:
    provider = PROVIDERS[name]
    may_be_local = name == "ollama" or (name == "openai" and provider.own_url)
    if not (provider.key or may_be_local):
        raise RequestFailed(f"{provider.key_variables[0]} is not set")
    if name == "anthropic":
        from llm_qc.llm.anthropic_api import AnthropicConnection

        return AnthropicConnection(base_url(name), timeout)
    try:
        from llm_qc.llm.openai_api import OpenAIConnection
    except ModuleNotFoundError:
        raise InputError(f"{name} models need an extra: pip install 'llm-qc[openai]'.") from None
    return OpenAIConnection(name, provider.key or "none", base_url(name), timeout)


def base_url(name: str) -> str:
    provider = PROVIDERS[name]
    url = provider.own_url or provider.default_url
    if name == "ollama" and "://" not in url:  # OLLAMA_HOST is often just a host
        url = f"http://{url}" if re.search(r":\d+/?$", url) else f"http://{url}:11434"
    try:
        TypeAdapter(AnyHttpUrl).validate_python(url)
    except ValidationError:
        raise InputError(f"{provider.url_variable} is not an http or https address.") from None
    return url.rstrip("/").removesuffix(provider.path) + provider.path


def list_price(provider: str, model: str, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars, from the table that ships with genai-prices. Nothing is fetched."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_id=provider).total_price)
    except LookupError:
        return None
