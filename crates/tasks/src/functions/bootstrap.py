"""Runs a Python Lambda handler for Stepwell. The protocol is described in pipe.rs."""

import decimal
import importlib
import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

# The channel moves off standard input, so that neither the handler nor its children can read it.
INVOCATIONS = os.fdopen(os.dup(0), "rb")
REPLIES = os.fdopen(os.dup(0), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


class RuntimeFault(Exception):
    """An error that Lambda's runtime reports under a name of its own."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class LambdaContext:
    """The handler's second argument."""

    def __init__(self, invocation: dict[str, Any]) -> None:
        self.aws_request_id = invocation["requestId"]
        self.invoked_function_arn = invocation["functionArn"]
        self.function_name = os.environ.get("AWS_LAMBDA_FUNCTION_NAME")
        self.function_version = os.environ.get("AWS_LAMBDA_FUNCTION_VERSION")
        self.memory_limit_in_mb = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
        self.log_group_name = os.environ.get("AWS_LAMBDA_LOG_GROUP_NAME")
        self.log_stream_name = os.environ.get("AWS_LAMBDA_LOG_STREAM_NAME")
        self.identity = SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None)
        self.tenant_id = None
        client = invocation["clientContext"]
        self.client_context = client and SimpleNamespace(
            custom=client.get("custom"),
            env=client.get("env"),
            client=client.get("client") and SimpleNamespace(**client["client"]),
        )
        self._deadline: int = invocation["deadline"]

    def get_remaining_time_in_millis(self) -> int:
        return max(0, self._deadline - int(time.time() * 1000))

    def log(self, message: object) -> None:
        sys.stdout.write(str(message))


Handler = Callable[[Any, LambdaContext], Any]


def frame(kind: bytes, body: bytes = b"") -> bytes:
    return b"%s %d\n%s" % (kind, len(body), body)


def send(frames: bytes) -> None:
    REPLIES.write(frames)
    REPLIES.flush()


def error_frame(error: Exception, request_id: str) -> bytes:
    kind = error.kind if isinstance(error, RuntimeFault) else type(error).__name__
    calls = [call for call in traceback.extract_tb(error.__traceback__) if call.filename != "<string>"]
    stack = traceback.format_list(calls)
    print(f"[ERROR] {kind}: {error}\n{''.join(stack)}", end="", file=sys.stderr)
    report = {"errorMessage": str(error), "errorType": kind, "requestId": request_id, "stackTrace": stack}
    return frame(b"error", json.dumps(report, ensure_ascii=False).encode(errors="backslashreplace"))


def import_module(name: str) -> ModuleType:
    code = os.environ.pop("_STEPWELL_INLINE_CODE", None)
    if code is None:
        return importlib.import_module(name)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = os.path.abspath(f"{name}.py")
    exec(compile(code, f"<{name}.py>", "exec"), vars(module))
    return module


def load(name: str) -> Handler:
    module_name, _, function_name = name.replace("/", ".").lstrip(".").rpartition(".")
    if not module_name:
        raise RuntimeFault("Runtime.MalformedHandlerName", f"Bad handler '{name}': write it as module.function")
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise RuntimeFault("Runtime.ImportModuleError", f"Unable to import module '{module_name}': {error}") from None
    except SyntaxError as error:
        raise RuntimeFault("Runtime.UserCodeSyntaxError", f"Syntax error in module '{module_name}': {error}") from None
    handler: Handler | None = getattr(module, function_name, None)
    if handler is None:
        raise RuntimeFault("Runtime.HandlerNotFound", f"Handler '{function_name}' missing on module '{module_name}'")
    return handler


def encode_decimal(value: object) -> float:
    """boto3 reads DynamoDB's numbers as Decimal, and Lambda lets a handler return them."""
    if not isinstance(value, decimal.Decimal):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return int(value) if value.as_tuple().exponent == 0 else float(value)


def marshal(result: object) -> bytes:
    if isinstance(result, bytes):
        return result
    try:
        return json.dumps(result, default=encode_decimal, separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise RuntimeFault("Runtime.MarshalError", f"Unable to marshal response: {error}") from None


def main() -> None:
    sys.path[0] = os.getcwd()
    # Lambda installs a handler on the root logger, so functions only set its level.
    logging.basicConfig(format="[%(levelname)s] %(message)s")
    try:
        handler = load(os.environ["_HANDLER"])
    except Exception as error:
        send(error_frame(error, ""))
        return
    send(frame(b"ready"))
    for line in INVOCATIONS:
        invocation = json.loads(line)
        try:
            reply = frame(b"result", marshal(handler(invocation["event"], LambdaContext(invocation))))
        except Exception as error:
            reply = error_frame(error, invocation["requestId"])
        send(reply + frame(b"ready"))


main()
