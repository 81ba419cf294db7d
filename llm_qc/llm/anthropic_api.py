"""Anthropic's Messages API. The SDK finds its own key."""

import anthropic

from llm_qc.llm.protocol import Completion, Request, RequestFailed


class AnthropicConnection:
    def __init__(self, base_url: str, timeout: float) -> None:
        try:
            self._client = anthropic.Anthropic(base_url=base_url, timeout=timeout, max_retries=0)
        except anthropic.AnthropicError as error:
            raise RequestFailed(str(error)) from error

    def complete(self, request: Request) -> Completion:
        schema = anthropic.transform_schema(request.reply_type)
        try:
            # Not messages.parse: that returns an object even when schema enforcement failed.
            message = self._client.messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
            )
        except anthropic.AnthropicError as error:
            raise RequestFailed.from_sdk(error) from error
        return Completion(
            text="".join(block.text for block in message.content if block.type == "text"),
            unfinished=None if message.stop_reason == "end_turn" else str(message.stop_reason),
            input_tokens=message.usage.input_tokens,
            output_tokens=message.usage.output_tokens,
        )

    def close(self) -> None:
        self._client.close()
