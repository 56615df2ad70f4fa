"""Right calls on BFCL v4's simple_python and multiple, through `eldon serve`, judged by BFCL's own checker.

Run it from the project's root: python -m benchmarks.bfcl --backend URL --out FILE
Answers are added to FILE as they come, so an interrupted run goes on where it stopped.
"""

import json
import random
import sys
import tempfile
import zipfile
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import httpx2
import jsonschema_rs

from benchmarks.bfcl_data import wheel, with_json_types
from benchmarks.serve import PATH, eldon_serve
from eldon.evals.report import share

CATEGORIES = ("simple_python", "multiple")
Record = dict[str, Any]


def shuffled_cases(seed: int) -> list[Record]:
    with zipfile.ZipFile(wheel()) as archive:

        def records(folder: str) -> Iterator[Record]:
            for category in CATEGORIES:
                yield from map(json.loads, archive.read(f"bfcl_eval/{folder}/BFCL_v4_{category}.json").splitlines())

        truths = {record["id"]: record for record in records("data/possible_answer")}
        cases = [record | truths[record["id"]] for record in records("data")]
    random.Random(seed).shuffle(cases)
    return cases


def ask(url: str, case: Record) -> Record:
    tools = [{"type": "function", "function": with_json_types(function)} for function in case["function"]]
    body = {"messages": case["question"][0], "tools": tools, "temperature": 0, "max_tokens": 300}
    reply = httpx2.post(url + PATH, json=body, timeout=600).json()
    message = reply["choices"][0]["message"] if "choices" in reply else {"content": str(reply)}
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    return {"id": case["id"], "calls": calls, "text": message.get("content")}


def verdict(case: Record, answer: Record) -> str:
    """`right`, `invalid` for a call that breaks its schema, or the checker's name for the mistake."""
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker

    schemas = {function["name"]: with_json_types(function["parameters"]) for function in case["function"]}
    calls = [(call["name"], json.loads(call["arguments"])) for call in answer["calls"]]
    if not all(name in schemas and jsonschema_rs.is_valid(schemas[name], values) for name, values in calls):
        return "invalid"
    made = [{name: values} for name, values in calls]
    found = ast_checker(case["function"], made, case["ground_truth"], Language.PYTHON, _category(case), "eldon")
    return "right" if found["valid"] else found["error_type"]


def _category(case: Record) -> str:
    return str(case["id"]).rpartition("_")[0]


def _make_checker_importable() -> None:
    """Its list of models would import every vendor's SDK, only to learn that our tools keep the dots in their names."""
    sys.path.append(str(wheel()))
    models: dict[str, Any] = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)  # type: ignore[assignment]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--backend", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--skip", type=int, default=0, help="leave out the first cases, as ones that were tuned on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parallel", type=int, default=1, help="requests at once")
    options = parser.parse_args()
    _make_checker_importable()
    cases = shuffled_cases(options.seed)[options.skip :][: options.cases]

    with options.out.open("a+", encoding="utf-8") as out, tempfile.TemporaryDirectory() as folder:
        out.seek(0)
        answers = {answer["id"]: answer for answer in map(json.loads, out)}
        (workspace := Path(folder, "workspace")).mkdir()
        with eldon_serve(options.backend, workspace) as (url, _):
            waiting = [case for case in cases if case["id"] not in answers]
            for answer in ThreadPoolExecutor(options.parallel).map(partial(ask, url), waiting):
                answers[answer["id"]] = answer
                print(json.dumps(answer), file=out, flush=True)

    for name in ("all", *CATEGORIES):
        verdicts = Counter(verdict(case, answers[case["id"]]) for case in cases if name in ("all", _category(case)))
        right = share(verdicts["right"] / verdicts.total(), verdicts.total())
        print(
            f"{name}: {right.value:.1%} ({right.low:.0%} to {right.high:.0%}) of {verdicts.total()}; {dict(verdicts)}"
        )


if __name__ == "__main__":
    main()
