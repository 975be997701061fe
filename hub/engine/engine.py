"""The one road, from the inbox to the outbox, with its parts laid open for features to plug into."""

import json
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from hub.core.address import Address
from hub.core.clock import Clock
from hub.core.commands import Commands
from hub.core.errors import InputError
from hub.core.events import ChatMoved, Events, MessageHandled, TurnFinished
from hub.core.extensions import Extensions
from hub.core.redaction import Redactor
from hub.core.tasks import Tasks
from hub.core.turns import Asker, Audience, Role
from hub.engine import extension_points
from hub.engine.feature import Feature, Service
from hub.engine.http.access import Authenticator, server_token
from hub.engine.http.server import Server
from hub.engine.http.tickets import FileTickets
from hub.engine.inbox.channels import Channels
from hub.engine.inbox.dispatch import Dispatcher
from hub.engine.inbox.hooks import Hooks
from hub.engine.inbox.hosting import Host
from hub.engine.inbox.inbox import Inbox
from hub.engine.inbox.message_context import MessageContext
from hub.engine.inbox.pairing import Pairings
from hub.engine.inbox.people import People
from hub.engine.inbox.reactions import Reactions
from hub.engine.inbox.status import StatusCommand
from hub.engine.localchat import routes as chat_routes
from hub.engine.localchat.channel import Changes, LocalChannel
from hub.engine.mcp.endpoint import ToolEndpoint
from hub.engine.mcp.files import SendFile
from hub.engine.mcp.registry import Tools
from hub.engine.outbox.links import ChannelConnection
from hub.engine.outbox.outbox import Outbox
from hub.engine.policy import routes as policy_routes
from hub.engine.policy.approvals import Approvals
from hub.engine.policy.audit import Audit
from hub.engine.policy.budgets import Budgets
from hub.engine.policy.commands import PolicyCommands
from hub.engine.policy.permissions import Permissions
from hub.engine.policy.questions import QuestionAnswers
from hub.engine.policy.remembered import RememberedRules
from hub.engine.policy.stopwatches import Stopwatches
from hub.engine.turns import routes as session_routes
from hub.engine.turns.attachments import Attachments
from hub.engine.turns.changes import ChangeCommands
from hub.engine.turns.checkouts import Checkouts
from hub.engine.turns.commands import SessionCommands
from hub.engine.turns.directory import Sessions
from hub.engine.turns.driver import Driver
from hub.engine.turns.late import LateTurns
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.run import PROMPT, TurnExtensions
from hub.engine.turns.saves import Saves
from hub.engine.turns.undo import UndoCommand
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.protocol import Runner
from hub.settings.home import Home
from hub.settings.loading import LOCAL_CHANNELS, OPERATOR, load_settings
from hub.settings.secrets import configured_secrets
from hub.settings.variables import Variables
from hub.settings.workers import WorkersSettings
from hub.store.blobs import Blobs
from hub.store.database import open_store
from hub.store.files import write_private
from hub.store.timekeeping import Timekeeper

if TYPE_CHECKING:
    from hub.workers.hub_side.feature import Workers


T = TypeVar("T")


class Engine:
    def __init__(self, home: Home, clock: Clock, through: Callable[[Runner], Runner]) -> None:
        variables = Variables(home)
        self.home = home
        self.clock = clock
        self.settings = settings = load_settings(home, variables)
        self.token = server_token(home, settings.server)
        self.redactor = Redactor([self.token, *configured_secrets(settings, variables)])
        self.events = Events()
        self.commands = Commands()
        self.extensions = Extensions()
        self._provided: dict[type, object] = {}
        self.turn_extensions = TurnExtensions(
            context=self.extensions.of(extension_points.PROMPT_CONTEXT),
            wrappers=self.extensions.of(extension_points.TURN_WRAPPERS),
            guards=self.extensions.of(extension_points.TURN_GUARDS),
            reviews=self.extensions.of(extension_points.REVIEWS),
            before_late_work=self.extensions.of(extension_points.BEFORE_LATE_WORK),
            tools_withheld=self.extensions.of(extension_points.TOOLS_WITHHELD),
        )
        self.blobs = Blobs(home.blobs)
        self.timekeeper = Timekeeper(home, clock)
        self.access = Authenticator(self.token, clock, self.extensions.of(extension_points.MEMBER_DIRECTORIES))
        self.file_tickets = FileTickets(self.access)
        self.audit = Audit(home.audit_head, self.redactor, clock)
        self.server = Server(settings.server, self.access, self.audit)
        self.links = {name: ChannelConnection(name, channel, clock) for name, channel in settings.channels.items()}
        self.outbox = Outbox(self.links, self.blobs, self.redactor, self.events, clock)
        self._local_runner = LocalRunner(
            home, settings.agents, settings.workspaces, self.blobs, clock, settings.proof.chromium
        )
        self.services: list[Service] = []
        self.workers = self._build_workers(settings.workers) if settings.workers else None
        self.runner = through(self.workers.runner if self.workers else self._local_runner)
        self._build_sessions()
        self._build_pipeline()
        self._build_policy()
        self.tools = Tools()
        endpoint = ToolEndpoint(self.tools, self.queue, self.server, self.access, self.blobs, self.redactor)
        endpoint.register(self.turn_extensions)
        if self.workers:
            endpoint.host_of = self.workers.host_of
        SendFile(self.runner, self.outbox, self.blobs, self.redactor).register(self.tools)
        self.services.append(endpoint)

    def install(self, feature: Feature) -> None:
        for topic, commands in feature.commands.items():
            self.commands.add(*commands, topic=topic)
        for variant in feature.command_variants:
            self.commands.divert(variant.command, variant.arguments, variant.handler)
        for button in feature.buttons:
            self.commands.add_button(button.prefix, button.handler, button.needs)
        for tool in feature.tools:
            self.tools.add(tool)
        self.server.api.routes += feature.routes
        self.server.app.add_routes(feature.open_routes)
        for kind, handler in feature.turn_kinds.items():
            self.turn_extensions.handlers[kind.name] = handler
        for extension in feature.extensions:
            self.extensions.add(extension)
        for subscription in feature.subscriptions:
            self.events.subscribe(subscription.event, subscription.subscriber)
        self.services += feature.services
        self._provided |= {type(each): each for each in feature.provides}

    def provided(self, kind: type[T]) -> T:
        """The object of that class which an earlier feature provides."""
        found = self._provided.get(kind)
        if not isinstance(found, kind):
            raise LookupError(f"No feature before this one provides {kind.__name__}. Check the order in hub/app.py.")
        return found

    def _build_workers(self, settings: WorkersSettings) -> "Workers":
        from hub.workers.extra import require_temporal

        require_temporal()
        from hub.workers.hub_side.feature import Workers

        workers = Workers(settings, self.settings, self.home, self._local_runner, self.events, self.clock)
        workers.add_routes(self.server, self.token, self.blobs)
        self.turn_extensions.wrappers.append(lambda run: workers.during(run, self.sessions.agent_of(run.session)))
        self.services.append(workers)
        return workers

    def _build_sessions(self) -> None:
        settings = self.settings
        runner = self.runner
        turn_extensions = self.turn_extensions
        redactor = self.redactor
        clock = self.clock
        self.sessions = sessions = Sessions(settings, clock)
        self.checkouts = checkouts = Checkouts(runner, settings, redactor, clock, self.timekeeper)
        attachments = Attachments(runner, self.blobs)
        turn_extensions.context.append(attachments.block)
        self.saves = saves = Saves(checkouts, runner, turn_extensions, self.outbox, clock)
        turn_extensions.context.append(saves.notice)
        self.prompter = prompter = Prompter(
            runner, sessions, checkouts, saves, attachments, turn_extensions, settings, redactor, clock
        )
        driver = Driver(
            sessions, checkouts, saves, turn_extensions, self.outbox, settings, redactor, self.events, clock
        )
        self.queue = queue = TurnQueue(driver, runner, clock)
        turn_extensions.handlers[PROMPT] = prompter.perform
        self._late_turns = LateTurns(runner, queue, prompter, turn_extensions, self.outbox, settings, redactor, clock)
        self._late_turns.register(self.events)
        StatusCommand(sessions, runner, self.links, clock).register(self.commands)
        SessionCommands(sessions, queue, runner, settings, redactor).register(self.commands)
        ChangeCommands(sessions, checkouts, queue, prompter, runner, self.blobs, redactor).register(
            self.commands, turn_extensions
        )
        UndoCommand(sessions, checkouts, saves, queue, prompter, runner, redactor).register(
            self.commands, turn_extensions
        )
        session_routes.add_routes(self.server.api, saves, redactor)

    def _build_pipeline(self) -> None:
        settings = self.settings
        redactor = self.redactor
        events = self.events
        clock = self.clock
        self.people = people = People(settings, events)
        changes = Changes(clock)
        self.hooks = Hooks(settings, clock)
        surroundings = MessageContext(self.links, self.blobs, redactor, clock)
        reactions = Reactions(self.links, events, clock)
        self.services.append(reactions)
        self.dispatcher = dispatcher = Dispatcher(
            people,
            self.commands,
            self.hooks,
            surroundings,
            reactions,
            self.sessions,
            self.queue,
            self.outbox,
            self.links,
            settings,
            redactor,
            events,
            clock,
        )
        dispatcher.takers = self.extensions.of(extension_points.MESSAGE_TAKERS)
        self.inbox = inbox = Inbox(people, Pairings(self.outbox, clock), self.commands, dispatcher, settings, clock)
        self.channels = Channels(
            self.links,
            lambda link: Host(link, inbox, people, self.commands, redactor, events, clock),
            partial(LocalChannel, changes),
            clock,
        )
        self.channels.add_routes(self.server.app)
        verdicts = self.extensions.of(extension_points.MESSAGE_VERDICTS)
        chat_routes.add_routes(self.server.api, inbox, self.outbox, changes, verdicts, self.blobs, redactor, clock)
        events.subscribe(ChatMoved, lambda event: self.sessions.start())
        events.subscribe(MessageHandled, lambda event: changes.announce(event.address))
        events.subscribe(TurnFinished, lambda event: changes.announce(event.address))

    def _build_policy(self) -> None:
        settings = self.settings
        redactor = self.redactor
        clock = self.clock
        audit = self.audit
        rules = RememberedRules(audit, clock)
        stopwatches = Stopwatches(clock)
        self.approvals = Approvals(
            rules, audit, stopwatches, self.outbox, self.blobs, settings.approvals, redactor, self.events, clock
        )
        self.permissions = Permissions(
            self.approvals, rules, audit, self.extensions.of(extension_points.TOOL_POLICIES), settings, redactor, clock
        )
        self.turn_extensions.permit = self.permissions.permit
        self.turn_extensions.ask = self.permissions.ask
        self.turn_extensions.confirm = self.permissions.confirm
        self.budgets = Budgets(
            self.sessions, stopwatches, self.extensions.of(extension_points.BUDGET_CAPS), settings, clock
        )
        self.budgets.register(self.commands, self.turn_extensions)
        PolicyCommands(self.approvals, rules).register(self.commands)
        answers = QuestionAnswers(self.approvals)
        answers.register(self.commands)
        self.dispatcher.take_answer = answers.take_reply
        policy_routes.add_routes(self.server.api, self.approvals, answers, rules)

    async def operator(self, key: str, address: Address) -> Asker:
        """The holder of the server's token, asking for work that answers at that address."""
        if address.channel not in self.links:
            raise InputError(f"There is no channel {address.channel!r}. Choose from: {', '.join(self.links)}.")
        person = await self.people.person_of(LOCAL_CHANNELS[0], OPERATOR, OPERATOR)
        audience = Audience.PRIVATE if address.channel in LOCAL_CHANNELS else Audience.SHARED
        return Asker(key, address, person, OPERATOR, audience, user=OPERATOR, role=Role.OWNER)

    async def start(self, stack: AsyncExitStack) -> None:
        """The stack ends the parts in the opposite order."""
        stack.enter_context(self.redactor.in_use())
        await stack.enter_async_context(open_store(self.home, self.settings.store))
        stack.push_async_callback(self.events.close)
        await self.timekeeper.start()
        await self.people.start()
        await self.sessions.start()
        # The port comes first: where it is taken, no turn has begun yet.
        for part in (self.server, self._local_runner, self.outbox):
            stack.push_async_callback(part.close)
            await part.start()
        await self.permissions.start()
        await self.approvals.start()
        for service in self.services:
            stack.push_async_callback(service.close)
            await service.start()
        chores = Tasks()
        for closing in (self.inbox, self.channels, chores, self.saves, self.queue):
            stack.push_async_callback(closing.close)
        await self.saves.start()
        await self.queue.start()
        stack.push_async_callback(self._late_turns.close)
        await self._late_turns.start()
        await self.inbox.start()
        write_private(self.home.endpoint, json.dumps({"url": self.server.url, "token": self.token}))
        stack.callback(self.home.endpoint.unlink, missing_ok=True)
        chores.start(self.checkouts.keep_sweeping())
        await self.channels.start()
        self.server.ready = True
