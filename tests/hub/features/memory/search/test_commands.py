import json

import pytest

from hub.core.errors import InputError
from hub.engine.http.server import LARGEST_BODY
from hub.features.memory.search.lines import batches, read_lines

LINES = [
    {"id": "a", "conversation": "one", "speaker": "Ana", "text": "We adopted a puppy", "at": "2024-01-01T10:00:00Z"},
    {"id": 2, "conversation": 7, "speaker": None, "text": "The\u2028invoice is -overdue", "at": "2024-01-02", "x": 1},
]
TEXT = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in LINES)


def saved(folder, text=TEXT, encoding="utf-8"):
    (folder / "lines.jsonl").write_bytes(text.encode(encoding))
    return folder / "lines.jsonl"


async def memory(office, *arguments):
    code, output, errors = await office.command("memory", *arguments, "--json")
    assert code == 0, errors
    return json.loads(output)


async def test_an_import_returns_once_vectors_find_it_and_can_be_repeated(embedding):
    async with embedding.running():
        for _ in range(2):
            assert await memory(embedding, "import", saved(embedding.folder), "--bank", "pets") == {"imported": 2}
        _, answer = await embedding.api("POST", "memory/search", {"bank": "pets", "query": "dog", "limit": 1})
        assert [(hit["id"], hit["text"]) for hit in answer["results"]] == [("a", "We adopted a puppy")]
        assert [(bank["name"], bank["memories"]) for bank in await memory(embedding, "banks")] == [("pets", 2)]


async def test_the_commands_work_with_no_hub(office):
    office.write_settings()
    assert await memory(office, "import", saved(office.folder), "--bank", "pets") == {"imported": 2}
    assert await memory(office, "reindex") == {"memories": 2}
    name = (await memory(office, "retire", "pets"))["name"]
    assert [hit["id"] for hit in (await memory(office, "search", "-not -overdue", "--bank", name))["results"]] == ["2"]
    code, output, errors = await office.command("memory", "search", "invoice", "--bank", "pets", "--json")
    assert (code, output) == (2, "") and "no bank called 'pets'" in errors


async def test_the_api_refuses_bad_input(office):
    async with office.running():
        for body, status in [
            ({"bank": "nope\ud800", "query": "x"}, (400, 404)),
            ({"bank": "nope", "query": "x"}, (404,)),
            ({"bank": "shop"}, (400,)),
            ({"bank": "shop", "query": "x", "limit": 0}, (400,)),
            ({"bank": "shop", "query": ' "*\0'}, (200,)),
        ]:
            assert (await office.api("POST", "memory/search", body))[0] in status
        assert (await office.api("POST", "memory/import", {"bank": "../up", "lines": []}))[0] == 400


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_people_save_them(tmp_path, encoding):
    assert [line["id"] for line in read_lines(saved(tmp_path, encoding=encoding))] == ["a", "2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "c", "text": "cut', "not JSON"),
        ("[1]", "not an object"),
        ('{"id": "c"}', "text: It is missing"),
        ('{"id": "c", "text": "x", "at": "soon"}', "at: "),
        ('{"id": "a", "text": "another"}', "also that of line 1"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_lines(saved(tmp_path, f"{TEXT}\n{line}"))


def test_every_batch_fits_in_a_request():
    lines = [{"id": str(number), "text": "🚀" * 20_000} for number in range(12)]
    assert [line for batch in batches(lines) for line in batch] == lines
    assert max(len(json.dumps(batch)) for batch in batches(lines)) < LARGEST_BODY
