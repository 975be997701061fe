"""A repository's instructions and skills, as of its base commit.

Presets switch off an agent's loading of the repository's own files, since hooks and permissions come with those.
What a model should read is put where the agent looks for its user's instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hub.execution.acp.presets.preset import Preset
from hub.execution.acp.working_directory import WorkingDirectory

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_SKILLS = (".agents/skills", ".claude/skills")


@dataclass(frozen=True)
class Guidance:
    """The instructions and skills that a repository has for agents."""

    instructions: str = ""
    skills: Mapping[str, bytes] = field(default_factory=dict)
    """The skills' files, by their paths in a folder of skills."""

    def home_paths(self, preset: Preset) -> tuple[str, ...]:
        return (preset.instructions_file, f"{preset.skills_folder}/") if preset.instructions_file else ()

    def files(self, preset: Preset) -> dict[str, bytes]:
        if not preset.instructions_file:
            return {}
        skills = {f"{preset.skills_folder}/{name}": content for name, content in self.skills.items()}
        return {preset.instructions_file: self.instructions.encode(), **skills}


async def read_guidance(preset: Preset, workdir: WorkingDirectory) -> Guidance:
    """Reads the repository's instructions and skills from the base commit."""
    if not preset.instructions_file:
        return Guidance()
    names = (*_INSTRUCTIONS, *preset.own_instructions)
    folders = (*_SKILLS, *preset.own_skills)
    base = await workdir.read_base((*names, *folders))
    # One of these files is often a copy of another.
    texts = {base[name].decode("utf-8-sig", "replace").strip(): name for name in names if name in base}
    sections = [f"# The repository's {name}\n\n{text}\n" for text, name in texts.items() if text]
    skills = {
        name.removeprefix(f"{folder}/"): content
        for folder in folders
        for name, content in base.items()
        if name.startswith(f"{folder}/") and ".." not in PurePosixPath(name).parts and "//" not in name
    }
    return Guidance("\n".join(sections), skills)
