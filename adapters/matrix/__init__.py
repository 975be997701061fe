"""Matrix, through the client-server API of any homeserver."""

from importlib.util import find_spec

from adapters.matrix.settings import MatrixSettings
from hub.api import Adapter, Channel, ChannelHost, InputError


def _create(settings: MatrixSettings, host: ChannelHost) -> Channel:
    if not find_spec("nio"):
        raise InputError("Matrix needs matrix-nio, which is not installed. Install nightdesk[matrix], and start again.")
    from adapters.matrix.channel import MatrixChannel

    return MatrixChannel(settings, host)


ADAPTER = Adapter(MatrixSettings, _create)
