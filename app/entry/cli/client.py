"""The API as commands call it: every failure becomes an error of one line."""

import io
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from app.entry.cli.failures import DeniedError, RefusedError, UnreachableError
from app.errors import InvalidInputError

if TYPE_CHECKING:
    import httpx

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONNECT_S, _ANSWER_S = 10, 600
_TRIES_WHILE_BUSY = 5
_PAGE = 5000
_LARGE = 8 * 2**20


def route(*steps: object) -> str:
    """The path of /v1 and these steps, whatever characters they hold."""
    if any(step in ("", ".", "..") or "/" in str(step) or not str(step).isprintable() for step in steps):
        raise InvalidInputError("A name is printable text with no slash. Give another.")
    return "/v1/" + "/".join(quote(str(step), safe="") for step in steps)


@contextmanager
def connect(url: str) -> Iterator["Client"]:
    """Sign in with BRINELL_KEY, if there is one. No option takes a key, since other users can read a command line."""
    import httpx

    key = os.environ.get("BRINELL_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise DeniedError("BRINELL_KEY holds characters that no key has. Copy the key again.")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65_535:
        raise InvalidInputError("The service's URL must be like https://host:8000. Correct --url or BRINELL_URL.")
    with httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {key}"} if key else None,
        timeout=httpx.Timeout(_ANSWER_S, connect=_CONNECT_S),
        verify=address.scheme == "https",  # Loading certificates takes longer than most commands do.
        trust_env=address.scheme == "https" or address.host not in _LOOPBACK,  # A proxy's loopback is not ours.
    ) as http:
        yield Client(http)


class Client:
    def __init__(self, http: "httpx.Client") -> None:
        self._http = http
        self.url = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")
        # Asked first, so that no file is sent to another program, or with a key that will be refused.
        try:
            self.scopes: list[str] = self.call("GET", route("session"), timeout=_CONNECT_S)["scopes"]
        except (KeyError, TypeError):
            raise self._unreachable("something else answers there") from None

    @property
    def admin(self) -> bool:
        return "admin" in self.scopes

    def call(self, method: str, path: str, **request: Any) -> Any:
        """The JSON of the answer."""
        try:
            return self.send(method, path, **request).json()
        except ValueError:
            raise self._unreachable("something else answers there") from None

    def listed(self, path: str, **query: Any) -> dict[str, Any]:
        """A list with the items of all its pages."""
        whole: dict[str, Any] = self.call("GET", path, params=query | {"limit": _PAGE})
        while cursor := whole.pop("next_cursor"):
            page = self.call("GET", path, params=query | {"limit": _PAGE, "cursor": cursor})
            whole = page | {"items": whole["items"] + page["items"]}
        return whole

    def post_file(
        self, path: str, file: Path, form: Mapping[str, Any], on_sent: Callable[[float], None] = lambda _share: None
    ) -> Any:
        # Read at once where that is cheap, since a logger may still be adding to it.
        with io.BytesIO(file.read_bytes()) if file.stat().st_size < _LARGE else _Watched(file, on_sent) as content:
            return self.call(
                "POST", path, data=form, files={"file": (file.name.encode(errors="replace").decode(), content)}
            )

    def send(self, method: str, path: str, **request: Any) -> "httpx.Response":
        import httpx

        for tries_left in reversed(range(_TRIES_WHILE_BUSY)):
            try:
                response = self._http.request(method, path, **request)
            except httpx.RequestError as error:
                raise self._unreachable(str(error).rstrip(".") or type(error).__name__) from None
            except ValueError:
                raise InvalidInputError("An option holds text that is not UTF-8. Type it again.") from None
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS or not tries_left:
                break
            time.sleep(1)
        if response.is_success:
            return response
        status = response.status_code
        if response.headers.get("content-type") != "application/problem+json":
            raise self._unreachable(f"something else answers there, with {status} {response.reason_phrase}")
        detail = response.json().get("detail", response.reason_phrase)
        if status == httpx.codes.UNAUTHORIZED and "Authorization" not in self._http.headers:
            raise DeniedError("This service needs a key. Put it in the variable BRINELL_KEY.")
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise DeniedError(detail)
        if status in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE):
            raise UnreachableError(detail)
        raise RefusedError(detail, status)

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"Brinell does not answer at {self.url}: {cause}. Start it with `brinell serve`, or give --url."
        )


class _Watched(io.FileIO):
    """A file that tells what share of it has been read."""

    def __init__(self, path: Path, on_read: Callable[[float], None]) -> None:
        super().__init__(path)
        self._on_read, self._size = on_read, path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        self._on_read(self.tell() / self._size)
        return chunk
