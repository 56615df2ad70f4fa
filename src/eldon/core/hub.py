"""Listing and fetching the files of a Hugging Face repository."""

import os
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote

from eldon.core.errors import EldonError
from eldon.core.say import Say

if TYPE_CHECKING:
    from eldon.core.download import Remote

LISTING_SECONDS = 60


class HubRefused(EldonError):
    """The hub answered, and its answer was no."""


def folder_of(cache: Path, repository: str) -> Path:
    return cache / "models" / repository


async def listing(repository: str) -> dict[str, "Remote"]:
    """Each file of `repository`, by its path."""
    import httpx2

    from eldon.core.download import Remote

    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get("HF_TOKEN")) else {}
    files = {}
    page: str | None = f"{hub}/api/models/{repository}/tree/main?recursive=true"
    try:
        async with httpx2.AsyncClient(timeout=LISTING_SECONDS, headers=headers, follow_redirects=True) as http:
            while page:
                reply = await http.get(page)
                if reply.status_code in (401, 403, 404):
                    raise HubRefused(f"{hub} refuses {repository} (HTTP {reply.status_code}).")
                for entry in reply.raise_for_status().json():
                    if entry["type"] == "file":
                        url = f"{hub}/{repository}/resolve/main/{quote(entry['path'])}"
                        files[entry["path"]] = Remote(url, entry["size"], entry.get("lfs", {}).get("oid"), headers)
                page = reply.links.get("next", {}).get("url")
    except (httpx2.HTTPError, ValueError) as error:
        why = "it timed out" if isinstance(error, httpx2.TimeoutException) else str(error).partition("\n")[0]
        raise EldonError(f"Couldn't list {repository} at {hub}: {why}. Check the network and try again.") from error
    return files


async def fetch(cache: Path, repository: str, paths: list[str], say: Say) -> list[Path]:
    """The files at `paths`, from the cache where they are in it. Only a missing one needs the network."""
    targets = [folder_of(cache, repository) / PurePosixPath(path).name for path in paths]
    if all(target.exists() for target in targets):
        return targets
    from eldon.core.download import download

    files = await listing(repository)
    if absent := [path for path in paths if path not in files]:
        raise HubRefused(f"{repository} has no {absent[0]}.")
    return [await download(files[path], target, say) for path, target in zip(paths, targets, strict=True)]
