from hub.recall.memories import Episode


async def test_smoke(office):
    async with office.running() as hub:
        bank, m = await hub.recall.banks.of_workspace("shop"), hub.recall.memories
        e = await m.add(bank, Episode("getUserById is slow", "Ann", "c"))
        await m.add(bank, Episode("我们部署", "Ann", "c"))
        a = await m.set_fact(bank, "Port", "80")
        b = await m.set_fact(bank, "port", "81")
        assert [h.text for h in await m.search([bank], "port")] == ["port: 81"]
        await m.restore(a.id)
        assert [h.text for h in await m.search([bank], "port")] == ["port: 80"]
        await m.edit(e.id, "getUserById is fast")
        assert (await m.search([bank], "user fast"))[0].is_match
        assert await m.search([bank], "部署")
        assert await m.forget([a.id]) == 1
        assert len(await m.listed([bank])) == 2
