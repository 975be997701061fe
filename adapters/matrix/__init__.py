"""Matrix, through the client-server API of any homeserver."""

from adapters.matrix.settings import MatrixSettings
from hub.api import Adapter, Channel, ChannelHost, require_extra


def _create(settings: MatrixSettings, host: ChannelHost) -> Channel:
    require_extra("matrix", "nio", "Matrix")
    from adapters.matrix.channel import MatrixChannel

    return MatrixChannel(settings, host)


ADAPTER = Adapter(MatrixSettings, _create)
