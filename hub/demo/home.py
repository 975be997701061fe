"""Creates the demo's throwaway home and repository."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from hub.core.errors import NightdeskError
from hub.core.git import GitError, run_git
from hub.settings.home import Home

_HERE = Path(__file__).parent
PLAN = _HERE / "site" / "TASK.md"


def create_demo_home(folder: Path) -> Home:
    """Fills the folder with a small site in git, and with a home whose one agent is the scripted one."""
    site = folder / "atlas"
    home = Home(folder.resolve() / "home")
    shutil.copytree(PLAN.parent, site)
    start = f"{shlex.quote(sys.executable)} -m http.server $PORT --bind 127.0.0.1"
    (site / "proof.toml").write_text(
        f'[app]\nstart = {json.dumps(start, ensure_ascii=False)}\nroutes = ["/"]\ntimeout = "4s"\n'
    )
    _commit(site)
    home.root.mkdir(mode=0o700)
    command = json.dumps([sys.executable, "-P", str(_HERE / "agent.py")], ensure_ascii=False)
    home.config.write_text(
        '[server]\nlisten = "127.0.0.1:0"\n\n'
        f'[agents.scripted]\ncommand = {command}\nsandbox = "off"\n\n'
        '[workspaces.atlas]\npath = "../atlas"\npull_request = "off"\n\n'
        '[memory]\nembeddings = "off"\n'
    )
    return home


def _commit(site: Path) -> None:
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=Nightdesk demo", "-c", "user.email=demo@nightdesk.invalid")
    try:
        run_git(site, "init", "--initial-branch=main", env=env)
        run_git(site, "add", ".", env=env)
        run_git(site, *identity, "commit", "-m", "Begin the atlas", env=env)
    except GitError as error:
        raise NightdeskError(f"The demo's repository could not be made: {error} Install git 2.28 or later.") from None
