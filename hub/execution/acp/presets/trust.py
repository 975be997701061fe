"""Folder trust, which Gemini CLI has and Qwen Code inherited."""

from hub.execution.acp.lenient_json import Json
from hub.execution.acp.presets.preset import StartContext


def trusted_folders(start: StartContext, own_folder: str) -> Json:
    """Returns the content of `trustedFolders.json`.

    In a folder that they distrust, these agents ignore the repository's settings, but the hub's MCP server too. So a
    folder is trusted only while it holds nothing that they would load.
    """
    if start.folder is None:
        return {"/": "DO_NOT_TRUST"}
    configured = any((start.folder / name).exists() for name in (own_folder, ".mcp.json", ".env"))
    return {str(start.folder): "DO_NOT_TRUST" if configured else "TRUST_FOLDER"}
