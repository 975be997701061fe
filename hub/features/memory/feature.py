"""Notes, lessons, skills and consolidation on the road."""

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.memory.chat import MemoryChat
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.consolidation.performer import Performer
from hub.features.memory.consolidation.routes import add_pass_routes, add_proposal_routes
from hub.features.memory.consolidation.timing import Timing
from hub.features.memory.context import MemoryContext
from hub.features.memory.episodes import Recorder
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.forgetting import Forgetter
from hub.features.memory.lessons.book import Lessons
from hub.features.memory.lessons.campaigns import CampaignLessons
from hub.features.memory.lessons.chat import LessonChat
from hub.features.memory.lessons.routes import add_lesson_routes
from hub.features.memory.proposals import Proposals
from hub.features.memory.routes import add_memory_routes, add_note_routes
from hub.features.memory.search.feature import RecallFeature
from hub.features.memory.skills.chat import SkillChat
from hub.features.memory.skills.library import Skills
from hub.features.memory.skills.routes import add_skill_routes
from hub.features.memory.upkeep import Upkeep


class MemoryFeature:
    def __init__(self, engine: Engine, recall: RecallFeature) -> None:
        banks = recall.banks
        memories = recall.memories
        api = engine.server.api
        self.shelves = shelves = MemoryFolders(engine, banks)
        self.recorder = recorder = Recorder(engine, recall)
        recall.before_reading.append(recorder.catch_up)
        self.upkeep = Upkeep(engine, shelves)
        lessons = Lessons(engine, shelves, memories, recorder)
        skills = Skills(shelves, engine.redactor)
        proposals = Proposals(engine, shelves, banks, lessons, skills)
        recorder.on_recorded.append(proposals.show_new)
        passes = Passes(engine, shelves, memories, proposals)
        forgetter = Forgetter(engine, shelves, memories, recorder, passes)

        MemoryContext(engine, shelves, memories, recorder, recall.moves).register(engine.turn_extensions)
        Performer(engine, shelves, memories, skills, proposals).register(engine.turn_extensions, engine.permissions)
        MemoryChat(engine, shelves, recall, recorder, forgetter).register(engine)
        LessonChat(shelves, banks, lessons, proposals, recall.moves).register(engine)
        SkillChat(shelves, banks, skills, proposals).register(engine)
        add_memory_routes(engine, recall, shelves, forgetter)
        add_note_routes(engine, shelves)
        add_lesson_routes(api, shelves, lessons)
        add_skill_routes(api, shelves, skills)
        add_pass_routes(api, banks, passes, recorder)
        add_proposal_routes(api, proposals)
        engine.services += [
            recorder,
            Timing(engine, passes, recorder),
            self.upkeep,
            CampaignLessons(engine, banks, proposals),
        ]


def build(engine: Engine) -> Feature:
    memory = MemoryFeature(engine, engine.provided(RecallFeature))
    return Feature(name="memory", provides=[memory.recorder, memory.upkeep])
