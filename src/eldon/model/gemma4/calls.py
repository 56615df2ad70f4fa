"""Gemma's call syntax, `call:name{key:value}`: its grammar and its parser."""

import json
import re
from typing import Any

from eldon.core.messages import ANSWER_TOOL, Call
from eldon.model.constraint import Constraint
from eldon.model.gemma4.tokens import Token
from eldon.model.grammar import JSON, Grammar, Syntax, literal

QUOTE = "\udffd"
"""Stands for the quote token in a call's text. Text can't hold it, so it can't end a string."""
MAX_NESTING = 64

_BARE_KEY = re.compile(rf"""[^\s:,{{}}\[\]"'`{QUOTE}]+""")
_NAME = re.compile(r"\s*call:([^\s{]+)\s*")
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
# Without our grammar the model sometimes falls back on ordinary quotes.
_STRING = re.compile(rf"""{QUOTE}([^{QUOTE}]*){QUOTE}|`([^`{QUOTE}]*)`|'([^'{QUOTE}]*)'|("(?:[^"\\{QUOTE}]|\\.)*")""")
_SPACE = re.compile(r"\s*")


def _quoted(text: str) -> str:
    return f"{Token.QUOTE.gbnf} {literal(text)} {Token.QUOTE.gbnf}"


def _until(token: Token) -> str:
    # Older servers let no token rule match part of a character, which would bar the rarer characters.
    return rf"(!{token.gbnf} | [^\x00-\x7f])*"


_ANY_STRING = f"{Token.QUOTE.gbnf} {_until(Token.QUOTE)} {Token.QUOTE.gbnf}"
NATIVE = Syntax(
    name="native",
    string=_ANY_STRING,
    any_key=f"[A-Za-z0-9_] [A-Za-z0-9_.-]* | {_ANY_STRING}",
    space="",
    quoted=_quoted,
    key=lambda key: literal(key) if _BARE_KEY.fullmatch(key) else _quoted(key),
    ordered=lambda keys: sorted(keys, key=str.lower),  # as Gemma saw them in training
)


def grammar(constraint: Constraint) -> str:
    """Any text or thought, then calls. It ends before the stop token, which it couldn't admit."""
    rules = Grammar()
    bodies = {
        spec.name: f"{literal(spec.name)} {rules.arguments(NATIVE, spec.parameters, spec.name)}"
        for spec in constraint.tools
    }

    def call(hint: str, options: list[str]) -> str:
        return rules.rule(hint, f'{Token.CALL.gbnf} "call:" ({" | ".join(options)}) {Token.CALL_END.gbnf}')

    # An answer beside other calls would be written before their results are known.
    endings = [call("answer", [bodies.pop(ANSWER_TOOL)])] if constraint.own_tools and ANSWER_TOOL in bodies else []
    if bodies:
        endings.append(f"{call('call', list(bodies.values()))}{{1,{constraint.max_calls}}}")
    if constraint.answer_schema is not None and not constraint.must_call:
        endings.append(rules.value(JSON, constraint.answer_schema, "answer"))
    ending = f"({' | '.join(endings)})" if endings else ""

    if constraint.must_call or constraint.answer_schema is not None:
        thought = f"({Token.CHANNEL.gbnf} {_until(Token.CHANNEL_END)} {Token.CHANNEL_END.gbnf})? "
        return rules.text((thought if constraint.think else "") + ending)
    return rules.text(_until(Token.CALL) + (f" {ending}?" if ending else ""))


def parse_call(text: str) -> Call:
    """The call in `text`, which is what stood between the call tokens. Raises ValueError."""
    reader = _Reader(text)
    name = reader.expect(_NAME)[1]
    arguments = reader.value(0)
    if not isinstance(arguments, dict) or text[reader.position :].strip():
        raise ValueError("a call has one object of arguments")
    return Call(name, arguments)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def accept(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self.accept(pattern):
            return match
        raise ValueError(f"unexpected text at {self.position}")

    def take(self, symbol: str) -> bool:
        self.accept(_SPACE)
        found = self.text.startswith(symbol, self.position)
        self.position += found
        return found

    def string(self) -> str | None:
        self.accept(_SPACE)
        if (match := self.accept(_STRING)) is None:
            return None
        return str(json.loads(match[4], strict=False)) if match[4] else match[match.lastindex or 0]

    def value(self, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise ValueError("nested too deeply")
        if self.take("{"):
            return dict(self.items("}", depth))
        if self.take("["):
            return [item for _, item in self.items("]", depth)]
        string = self.string()
        return json.loads(self.expect(_SCALAR)[0]) if string is None else string

    def items(self, closer: str, depth: int) -> list[tuple[str, Any]]:
        found: list[tuple[str, Any]] = []
        while not self.take(closer):
            if found and not self.take(","):
                raise ValueError(f"expected , or {closer}")
            found.append((self.key() if closer == "}" else "", self.value(depth + 1)))
        return found

    def key(self) -> str:
        key = self.string()
        key = self.expect(_BARE_KEY)[0] if key is None else key
        if not self.take(":"):
            raise ValueError("expected :")
        return key
