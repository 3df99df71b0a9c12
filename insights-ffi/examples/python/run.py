"""Performs a run from Python. It prompts for confirmation, and Ctrl-C cancels it.

python run.py path/to/libinsights.so '{"sessions": {"since": "30d"}}'
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_int32, c_void_p
from typing import Any

OnPreview = CFUNCTYPE(c_int32, c_void_p, c_char_p)
OnProgress = CFUNCTYPE(None, c_void_p, c_char_p)


def on_preview(_user_data: int | None, text: bytes) -> int:
    preview = json.loads(text)
    print(f"{preview['text']}\nSend this? [y/N]", file=sys.stderr)
    return int(sys.stdin.readline().strip() == "y")


def on_progress(_user_data: int | None, text: bytes) -> None:
    print(json.loads(text)["step"], file=sys.stderr)


def consume_reply(library: CDLL, reply: c_void_p) -> Any:
    """Returns the parsed JSON of `reply`, and frees it."""
    value = json.loads(library.insights_reply_text(reply))
    library.insights_reply_free(reply)
    return value


def main(library_path: str, request: str = "{}") -> int:
    library = CDLL(library_path)
    library.insights_reply_text.restype = c_char_p
    library.insights_control_new.restype = c_void_p

    app, reply = c_void_p(), c_void_p()
    error_code = library.insights_new(b'{"license": "open"}', byref(app), byref(reply))
    reply_body = consume_reply(library, reply)
    if error_code:
        sys.exit(reply_body["error"])

    control = c_void_p(library.insights_control_new())
    callbacks = (OnPreview(on_preview), OnProgress(on_progress))
    arguments = (app, request.encode(), *callbacks, None, control, byref(reply))
    # `insights_run` blocks, so it runs on a worker thread and this one handles Ctrl-C.
    with ThreadPoolExecutor() as pool:
        future = pool.submit(library.insights_run, *arguments)
        try:
            future.result()
        except KeyboardInterrupt:
            library.insights_control_cancel(control)
    print(json.dumps(consume_reply(library, reply)))
    library.insights_control_free(control)
    library.insights_free(app)
    return int(future.result())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
