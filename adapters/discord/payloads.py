"""A post as the body of a REST call."""

import io
from typing import Any

import discord
from discord.http import MultipartParameters, handle_message_parameters

from adapters.discord.rendering import ZERO_WIDTH_SPACE, render
from hub.api import Post

MAX_LABEL_LENGTH = 80
BUTTONS_IN_A_ROW = 5


def content(post: Post) -> str:
    """Discord refuses an empty message."""
    text = render(post.document)
    return text if text.strip() else ZERO_WIDTH_SPACE


def new_message(post: Post, nonce: str, reply_to: str | None) -> MultipartParameters:
    options: dict[str, Any] = {"nonce": nonce, "allowed_mentions": discord.AllowedMentions.none()}
    if reply_to:
        options["message_reference"] = {"message_id": reply_to, "fail_if_not_exists": False}
    if post.upload:
        return handle_message_parameters(file=discord.File(io.BytesIO(post.upload.data), post.upload.name), **options)
    return MultipartParameters({**(handle_message_parameters(**options).payload or {}), **_body(post)}, None, None)


def silent_message(post: Post) -> MultipartParameters:
    flags = discord.MessageFlags(suppress_embeds=True, suppress_notifications=True).value
    return MultipartParameters({**(new_message(post, post.key, None).payload or {}), "flags": flags}, None, None)


def edited_message(post: Post) -> MultipartParameters:
    return MultipartParameters(_body(post), None, None)


def _body(post: Post) -> dict[str, Any]:
    """Plain components: the SDK's views live in memory, and a click must work after a restart."""
    buttons = [
        {
            "type": discord.ComponentType.button.value,
            "style": discord.ButtonStyle.secondary.value,
            "label": button.label[:MAX_LABEL_LENGTH],
            "custom_id": button.token,
        }
        for button in post.buttons
    ]
    rows = discord.utils.as_chunks(buttons, BUTTONS_IN_A_ROW)
    return {
        "content": content(post),
        "components": [{"type": discord.ComponentType.action_row.value, "components": row} for row in rows],
        "allowed_mentions": discord.AllowedMentions.none().to_dict(),
        "flags": discord.MessageFlags(suppress_embeds=True).value,
    }
