"""Settings for the site: ``sphinx-build docs build/site``."""

project = "polydist"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "polydist"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True, "inherited-members": "tuple,Exception"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"


def _skip(app, what, name, member, skip, options):
    """Leave the methods that come from scikit-learn to its own manual."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn") or None


def setup(app):
    """Connect the hook above."""
    app.connect("autodoc-skip-member", _skip)
