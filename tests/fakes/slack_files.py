"""Slack's file store."""

import itertools
import json

from aiohttp import web

from hub.testing import media_type_of
from tests.fakes.slack_text import Malformed


class Files:
    def __init__(self, token):
        self.token = token
        """Any other gets the login page."""
        self.url = None
        self.shared = {}
        """People's files by id, each with its bytes."""
        self._uploads = {}
        self._ids = (f"F0{number}" for number in itertools.count(1))

    def routes(self):
        return [web.post("/upload/{id}", self._take_bytes), web.get("/files-pri/{id}", self._give_bytes)]

    def share(self, files):
        """The fields that they add to a message."""
        entries = []
        for name, data in files:
            file = {"id": next(self._ids), "name": name, "mimetype": media_type_of(name), "size": len(data)}
            entries.append(file := file | {"url_private": f"{self.url}/files-pri/{file['id']}"})
            self.shared[file["id"]] = file, data
        return {"subtype": "file_share", "files": entries} if entries else {}

    def begin_upload(self, name, size):
        self._uploads[file_id := next(self._ids)] = {"name": name, "size": size}
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def end_upload(self, listed):
        [file] = json.loads(listed)
        upload = self._uploads.pop(file["id"])
        if len(data := upload.pop("data")) != upload["size"]:
            raise Malformed("invalid_arguments")
        return file | upload, data

    async def _take_bytes(self, request):
        self._uploads[request.match_info["id"]]["data"] = await request.read()
        return web.Response(text="OK")

    async def _give_bytes(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.Response(text="<!DOCTYPE html><title>Sign in</title>", content_type="text/html")
        if request.match_info["id"] not in self.shared:
            raise web.HTTPNotFound
        file, data = self.shared[request.match_info["id"]]
        return web.Response(body=data, content_type=file["mimetype"])
