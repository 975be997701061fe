"""Finds the proxy that the environment names for a URL."""

from urllib.parse import urlsplit


def proxy_for(url: str) -> str | None:
    """Returns the proxy to use, by HTTP_PROXY, HTTPS_PROXY and NO_PROXY, or None for a direct connection.

    aiohttp's `trust_env` is not used: it starts a thread for every call, and it also reads .netrc, whose entries clash
    with a token.
    """
    # Imported here because it loads `ssl` and `email`, which most commands do not need.
    from urllib.request import getproxies, proxy_bypass

    target = urlsplit(url)
    scheme = "https" if target.scheme in ("https", "wss") else "http"
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(target.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
