"""Markdown as a tree of [tag, attributes, children]. The page builds elements from it, and never parses HTML."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_CHARACTERS = 100_000
"""A longer text is shown as it is."""

_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_URL = re.compile(r"""(https?://(?:[^\s<>()"]|\([^\s<>()"]*\))+(?<![.,;:!?'*]))""")

Node = Any


def tree(text: str) -> list[Node]:
    if len(text) > MAX_CHARACTERS:
        return [["pre", {}, [text]]]
    return _nodes(_parser().parse(text))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default")


def _nodes(tokens: Sequence["Token"]) -> list[Node]:
    open_nodes: list[Node] = [["", {}, []]]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting > 0:
            open_nodes[-1][2].append(node := _element(token))
            open_nodes.append(node)
        elif token.nesting < 0:
            open_nodes.pop()
        else:
            open_nodes[-1][2] += _leaves(token, in_a_link=any(node[0] == "a" for node in open_nodes))
    return list(open_nodes[0][2])


def _element(token: "Token") -> Node:
    if token.tag == "a":
        return _link(str(token.attrs["href"]), [])
    alignment = {"class": str(token.attrs["style"]).partition(":")[2]} if "style" in token.attrs else {}
    return [token.tag, alignment | {name: token.attrs[name] for name in token.attrs.keys() & {"start"}}, []]


def _leaves(token: "Token", *, in_a_link: bool) -> list[Node]:
    match token.type:
        case "inline":
            return _nodes(token.children or ())
        case "fence" | "code_block":
            return [["pre", {}, [token.content.removesuffix("\n")]]]
        case "code_inline":
            return [["code", {}, [token.content]]]
        case "softbreak" | "hardbreak" | "hr":
            return [["hr" if token.type == "hr" else "br", {}, []]]
        case "image":  # Loading it would tell its server what the model put into the address.
            return [_link(str(token.attrs["src"]), [f"Image: {token.content or token.attrs['src']}"])]
    parts = [token.content] if in_a_link else _BARE_URL.split(token.content)
    return [_link(part, [part]) if at % 2 else part for at, part in enumerate(parts) if part]


def _link(address: str, children: list[Node]) -> Node:
    if not _LINKABLE.match(address):
        return ["span", {}, children]
    return ["a", {"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"}, children]
