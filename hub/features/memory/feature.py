"""Notes, lessons, skills and consolidation on the road."""

from hub.engine.engine import Road
from hub.features.memory.chat import MemoryChat
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.consolidation.performer import Performer
from hub.features.memory.consolidation.routes import add_pass_routes, add_proposal_routes
from hub.features.memory.consolidation.timing import Timing
from hub.features.memory.context import MemoryContext
from hub.features.memory.episodes import Recorder
from hub.features.memory.forgetting import Forgetter
from hub.features.memory.lessons.book import Lessons
from hub.features.memory.lessons.campaigns import CampaignLessons
from hub.features.memory.lessons.chat import LessonChat
from hub.features.memory.lessons.routes import add_lesson_routes
from hub.features.memory.proposals import Proposals
from hub.features.memory.routes import add_memory_routes, add_note_routes
from hub.features.memory.search.feature import RecallFeature
from hub.features.memory.shelves import Shelves
from hub.features.memory.skills.chat import SkillChat
from hub.features.memory.skills.library import Skills
from hub.features.memory.skills.routes import add_skill_routes
from hub.features.memory.upkeep import Upkeep


class MemoryFeature:
    def __init__(self, road: Road, recall: RecallFeature) -> None:
        banks, memories, api = recall.banks, recall.memories, road.server.api
        self.shelves = shelves = Shelves(road, banks)
        self.recorder = recorder = Recorder(road, recall)
        recall.before_reading.append(recorder.catch_up)
        self.upkeep = Upkeep(road, shelves)
        lessons, skills = Lessons(road, shelves, memories, recorder), Skills(shelves, road.redactor)
        proposals = Proposals(road, shelves, banks, lessons, skills)
        recorder.on_recorded.append(proposals.show_new)
        passes = Passes(road, shelves, memories, proposals)
        forgetter = Forgetter(road, shelves, memories, recorder, passes)

        MemoryContext(road, shelves, memories, recorder, recall.moves).register(road.plugs)
        Performer(road, shelves, memories, skills, proposals).register(road.plugs, road.gate)
        MemoryChat(road, shelves, recall, recorder, forgetter).register(road)
        LessonChat(shelves, banks, lessons, proposals, recall.moves).register(road)
        SkillChat(shelves, banks, skills, proposals).register(road)
        add_memory_routes(road, recall, shelves, forgetter)
        add_note_routes(road, shelves)
        add_lesson_routes(api, shelves, lessons)
        add_skill_routes(api, shelves, skills)
        add_pass_routes(api, banks, passes, recorder)
        add_proposal_routes(api, proposals)
        road.services += [
            recorder,
            Timing(road, passes, recorder),
            self.upkeep,
            CampaignLessons(road, banks, proposals),
        ]
