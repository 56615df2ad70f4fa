"""A relay that makes a real llama-server follow a script.

Each step is forced token by token with a grammar, so tokenizing, streaming and the cache are real.
It replaces ELDON's grammar, and says nothing of a model's skill.
"""

import json
import re
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby

import httpx2

from eldon.core.messages import Call
from eldon.model.grammar import literal
from tests.support.loopback import Answer, loopback
from tests.support.script import Raw, native

_HIGH_BYTES = range(366, 494)
"""Gemma's tokens for the bytes 0x80 to 0xFF."""


@dataclass
class Exchange:
    request: dict
    prompt: list
    """As token ids."""
    forced: list
    timings: dict = field(default_factory=dict)
    first_token_at: float | None = None


class Puppet:
    def __init__(self, upstream, steps, key=None):
        """`steps` is a script, or one function that picks every step from the request."""
        self.steps, self.exchanges, self.url = steps if callable(steps) else list(steps), [], ""
        fresh_connections = httpx2.Limits(max_keepalive_connections=0)  # llama-server drops idle ones.
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx2.Client(
            base_url=upstream, headers=headers, timeout=900, verify=False, limits=fresh_connections
        )

    def tokenize(self, content):
        return self._http.post("/tokenize", json={"content": content}).json()["tokens"]

    def detokenize(self, tokens):
        return self._http.post("/detokenize", json={"tokens": tokens}).json()["content"]

    @property
    def prompts(self):
        return [self.detokenize(exchange.prompt) for exchange in self.exchanges]

    def respond(self, seen):
        body, exchange = seen.body, None
        if seen.path == "/completion" and (request := seen.json()).get("n_predict") not in (0, 1):
            *tokens, stop = self.tokenize("".join(self._next(request)))
            self.exchanges.append(exchange := Exchange(request, self.tokenize(request["prompt"]), tokens))
            forcing = {"grammar": self._forcing(tokens), **leaning_to([*tokens, stop], exchange.prompt)}
            body = json.dumps(request | forcing).encode()
        upstream = self._http.build_request(
            seen.method, seen.target, content=body, headers={"Content-Type": "application/json"}
        )
        reply = self._http.send(upstream, stream=True)
        return Answer(
            self._relayed(reply, exchange), reply.status_code, {"Content-Type": reply.headers.get("Content-Type", "")}
        )

    def _forcing(self, tokens):
        # Older servers can't match part of a character by its token id.
        runs = [(is_part, list(run)) for is_part, run in groupby(tokens, lambda token: token in _HIGH_BYTES)]
        rules = (
            literal(self.detokenize(run)) if is_part else " ".join(f"<[{t}]>" for t in run) for is_part, run in runs
        )
        return "root ::= " + (" ".join(rules) or '""')

    def _next(self, request):
        step = self.steps if callable(self.steps) else self.steps.pop(0)
        step = step(request) if callable(step) else step
        if isinstance(step, Call | list):
            return Raw("".join(map(native, step if isinstance(step, list) else [step])), "<|tool_response>")
        return step if isinstance(step, Raw) else Raw(step)

    def _relayed(self, reply, exchange):
        try:
            for chunk in reply.iter_bytes():
                if exchange and not exchange.first_token_at and re.search(rb'"tokens_predicted":[1-9]', chunk):
                    exchange.first_token_at = time.monotonic()
                if exchange and b'"timings":' in chunk:
                    exchange.timings = json.loads(chunk.partition(b'"timings":')[2].partition(b"}")[0] + b"}")
                yield chunk
        finally:
            reply.close()


def leaning_to(tokens, prompt):
    """Make each new token the model's own first pick: a grammar is slow only when it has to overrule one.

    Earlier tokens get a higher bias, and a penalty sinks each once it has been used.
    """
    order, used = list(dict.fromkeys(tokens)), Counter(prompt)
    penalty = 20 * len(order) + 100
    bias = [[token, penalty - 20 * rank + penalty * used[token]] for rank, token in enumerate(order)]
    window = len(prompt) + len(tokens)
    return {
        "logit_bias": bias,
        "frequency_penalty": penalty,
        "presence_penalty": 0,
        "repeat_last_n": window,
        "top_k": 1,
    }


@contextmanager
def puppeteer(upstream, steps):
    puppet = Puppet(upstream, steps)
    with loopback(puppet.respond) as site, puppet._http:
        puppet.url = site.url
        yield puppet
