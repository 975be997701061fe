import pytest

from hub.execution.acp.failures import AgentErrors
from hub.execution.acp.presets import preset_for
from hub.execution.runner.errors import Failure

ERRORS = AgentErrors("bot", preset_for("opencode"))


@pytest.mark.parametrize(
    ("code", "message", "data", "failure", "words"),
    [
        (-32000, "Anything", None, Failure.SIGNED_OUT, "sign in with `opencode auth login`"),
        (-32603, "Internal error", {"details": "401 Incorrect API key"}, Failure.SIGNED_OUT, "Incorrect API key"),
        (-32603, "OAuth token has expired. Please run /login", None, Failure.SIGNED_OUT, "sign in"),
        (-32000, "Rate limit exceeded", None, Failure.RATE_LIMITED, "rate limit"),
        (-32603, "Internal error", {"errorKind": "rate_limit"}, Failure.RATE_LIMITED, "rate limit"),
        (-32603, "You've hit your weekly limit", None, Failure.RATE_LIMITED, "rate limit"),
        (-32603, "Your credit balance is too low", None, Failure.RATE_LIMITED, "quota"),
        (-32603, "API Error: 529 Overloaded", None, Failure.OUTAGE, "try again"),
        (-32603, "Prompt is too long", None, Failure.CONTEXT_FULL, "!new"),
        (-32603, "The input token count (9) exceeds the maximum", None, Failure.CONTEXT_FULL, "!new"),
        (-32002, "Resource not found", {"uri": "abc"}, Failure.SESSION_LOST, "!new"),
        (-32602, "Session abc not found", None, Failure.SESSION_LOST, "!new"),
        (-32603, "API Error: 400 Could not process image", None, Failure.SESSION_LOST, "!new"),
        (-32603, "TypeError at agent.js:429:13", [1], Failure.AGENT_ERROR, "TypeError"),
        (-32603, "Disk quota exceeded", None, Failure.AGENT_ERROR, "Disk quota"),
    ],
)
def test_errors(code, message, data, failure, words):
    error = ERRORS.from_rpc_error(code, message, data)
    assert error.failure is failure
    assert words in str(error)


@pytest.mark.parametrize(
    ("code", "stderr", "failure"),
    [
        (1, "Error: Authentication required\n", Failure.SIGNED_OUT),
        (1, "Authenticated as someone\npanic\n", Failure.AGENT_DIED),
        (-9, "429 rate limit, retrying\n", Failure.AGENT_DIED),
        (1, "Error: getaddrinfo ENOTFOUND model.example\n", Failure.OUTAGE),
        (1, "ModuleNotFoundError: No module named 'acp'\n", Failure.AGENT_DIED),
        (1, '  File "/agent/rate_limit.py", line 3, in wait\nKeyError: 1\n', Failure.AGENT_DIED),
        (0, "", Failure.AGENT_DIED),
    ],
)
def test_deaths(code, stderr, failure):
    assert ERRORS.from_exit(code, stderr).failure is failure


def test_a_missing_file_points_to_the_sandbox():
    assert "`readable`" in str(ERRORS.from_exit(1, "FileNotFoundError: [Errno 2] No such file or directory: 'plan'"))


def test_a_long_complaint_becomes_one_short_line_with_no_half_word():
    sentence = str(ERRORS.from_rpc_error(1, "bad\n" * 70 + "secret" * 50, None))
    assert len(sentence) < 400
    assert "\n" not in sentence
    assert "secret" not in sentence
