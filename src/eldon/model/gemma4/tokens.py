"""Gemma 4's marker tokens. All sizes share one vocabulary."""

from enum import IntEnum


class Token(IntEnum):
    EOS = 1
    BOS = 2
    CALL = 48
    CALL_END = 49
    RESPONSE = 50
    RESPONSE_END = 51
    QUOTE = 52
    CHANNEL = 100
    CHANNEL_END = 101
    TURN = 105
    TURN_END = 106

    @property
    def gbnf(self) -> str:
        return f"<[{self.value}]>"


SPELLING: dict[int, str] = {
    Token.CALL: "<|tool_call>",
    Token.CALL_END: "<tool_call|>",
    Token.RESPONSE: "<|tool_response>",
    Token.RESPONSE_END: "<tool_response|>",
    Token.QUOTE: '<|"|>',
    Token.CHANNEL: "<|channel>",
    Token.CHANNEL_END: "<channel|>",
    Token.TURN: "<|turn>",
    Token.TURN_END: "<turn|>",
}
STOPS = frozenset({Token.EOS, Token.RESPONSE, Token.TURN_END})
