"""Adapters that a third party installed."""


def install_adapter(monkeypatch, site, kind, module):
    """Puts the folder `site` on the import path, with a package in it whose entry point names the module."""
    package = site / f"{kind}-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text(f"Name: {kind}\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[nightdesk.adapters]\n{kind} = {module}:ADAPTER\n")
    monkeypatch.syspath_prepend(site)
