"""Echo bots on the vendors' own SDKs. Run by the Python that has them: vendor_bots.py KIND SETTINGS_AS_JSON."""

import asyncio
import io
import json
import sys


def feishu(settings):
    import lark_oapi as lark
    from lark_oapi.api.im import v1 as im
    from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse

    app_id, secret, url = settings["app_id"], settings["app_secret"], settings["api_url"]
    api = lark.Client.builder().app_id(app_id).app_secret(secret).domain(url).build().im.v1

    def card(text):
        label, behaviors = {"tag": "plain_text", "content": "Press"}, [{"type": "callback", "value": {"n": "1"}}]
        elements = [{"tag": "markdown", "content": text}, {"tag": "button", "text": label, "behaviors": behaviors}]
        return json.dumps({"schema": "2.0", "config": {"update_multi": True}, "body": {"elements": elements}})

    def reply(message, kind, content):
        body = im.ReplyMessageRequestBody.builder().msg_type(kind).content(content).reply_in_thread(True).uuid(kind)
        request = im.ReplyMessageRequest.builder().message_id(message.message_id).request_body(body.build())
        return api.message.reply(request.build()).data

    def on_message(data):
        message = data.event.message
        for _ in range(2):
            sent = reply(message, "interactive", card("…"))
        file = im.CreateFileRequestBody.builder().file_type("stream").file_name("a.txt").file(io.BytesIO(b"hello"))
        key = api.file.create(im.CreateFileRequest.builder().request_body(file.build()).build()).data.file_key
        reply(message, "file", json.dumps({"file_key": key}))
        thread = im.ListMessageRequest.builder().container_id_type("thread").container_id(sent.thread_id)
        senders = [item.sender.sender_type for item in api.message.list(thread.build()).data.items]
        words = [data.event.sender.sender_id.open_id, message.mentions[0].id.open_id, *senders]
        body = im.PatchMessageRequestBody.builder().content(card(" ".join(words))).build()
        api.message.patch(im.PatchMessageRequest.builder().message_id(sent.message_id).request_body(body).build())

    def on_click(data):
        return P2CardActionTriggerResponse({"toast": {"content": data.event.action.value["n"]}})

    handler = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(on_message)
    handler = handler.register_p2_card_action_trigger(on_click).build()
    lark.ws.Client(app_id, secret, event_handler=handler, domain=url).start()


async def wecom(settings):
    import aibot

    # It passes a TLS context even for a ws:// address, which websockets refuses.
    aibot.ws._SSL_CONTEXT = None
    options = {"bot_id": settings["bot_id"], "secret": settings["secret"], "ws_url": settings["socket_url"]}
    client = aibot.WSClient(aibot.WSClientOptions(**options, heartbeat_interval=500))

    @client.on("message.file")
    async def on_file(frame):
        body = frame["body"]
        data, name = await client.download_file(body["file"]["url"], body["file"]["aeskey"])
        await client.send_message(body["from"]["userid"], {"msgtype": "markdown", "markdown": {"content": name}})
        await client.reply(frame, {"msgtype": "markdown", "markdown": {"content": data.decode()}})

    await client.connect()
    await asyncio.Event().wait()


if __name__ == "__main__":
    kind, settings = sys.argv[1], json.loads(sys.argv[2])
    feishu(settings) if kind == "feishu" else asyncio.run(wecom(settings))
