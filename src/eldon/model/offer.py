"""What a server has to offer."""

from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from eldon.core.settings import Settings


class Offer(NamedTuple):
    model: str
    """What the server calls it."""
    context: int
    takes_template_options: bool = False
    slots: int | None = None
    """llama-server's; other servers queue requests themselves."""

    @property
    def name(self) -> str:
        return PureWindowsPath(self.model).name


def offer_in(props: dict[str, Any], settings: Settings) -> Offer:
    """That of a llama-server, from its /props."""
    context = props["default_generation_settings"]["n_ctx"]
    model = props.get("model_alias") or props.get("model_path") or "model"
    return Offer(model, min(context, settings.context or context), True, props["total_slots"])
