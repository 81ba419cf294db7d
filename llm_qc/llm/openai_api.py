"""The Chat Completions API, as OpenAI, Google, OpenRouter, Ollama and llama.cpp serve it."""

import os
from typing import Any

import openai

from llm_qc.llm.protocol import Completion, Request, RequestFailed


class OpenAIConnection:
    def __init__(self, provider: str, key: str, base_url: str, timeout: float) -> None:
        self._provider = provider
        headers: dict[str, Any] = {}
        if provider != "openai":
            headers = dict.fromkeys(_openai_account_headers(), openai.omit)
            headers["Authorization"] = f"Bearer {key}"
        self._client = openai.OpenAI(
            api_key=key, base_url=base_url, timeout=timeout, max_retries=0, default_headers=headers
        )

    def complete(self, request: Request) -> Completion:
        strict = openai.pydantic_function_tool(request.reply_type)["function"]
        # OpenAI's reasoning models refuse max_tokens; Ollama knows nothing else.
        limit = "max_completion_tokens" if self._provider == "openai" else "max_tokens"
        try:
            response = self._client.chat.completions.create(
                model=request.model,
                messages=[
                    {"role": "system", "content": request.system},
                    {"role": "user", "content": request.prompt},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {
                        "name": strict["name"],
                        "schema": strict["parameters"],
                        "strict": True,
                    },
                },
                extra_body={limit: request.max_tokens},
            )
        except openai.OpenAIError as error:
            raise RequestFailed.from_sdk(error) from error
        choice = response.choices[0]
        stop = "refusal" if choice.message.refusal else str(choice.finish_reason)
        return Completion(
            text=choice.message.refusal or choice.message.content or "",
            unfinished=None if stop == "stop" else stop,
            input_tokens=getattr(response.usage, "prompt_tokens", None),
            output_tokens=getattr(response.usage, "completion_tokens", None),
            cost_usd=getattr(response.usage, "cost", None),  # OpenRouter's addition
        )

    def close(self) -> None:
        self._client.close()


def _openai_account_headers() -> list[str]:
    """The SDK fills these from the environment; they are not for another provider's eyes."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    return ["OpenAI-Organization", "OpenAI-Project", *(h.partition(":")[0].strip() for h in custom)]
