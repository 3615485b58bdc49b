"""Sphinx builds the site from the repository's own pages, so their links work in both places.

sphinx-build -W -c docs/site . build/site
"""

from pathlib import Path

from rtree_py import __version__ as release

FOREIGN_BASES = "object, tuple, BaseEstimator, ClassifierMixin"

project = "rtree_py"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["*.md", "docs/**", "vignettes/*.md", "rtree_py/datasets/CREDITS.md"]
exclude_patterns = ["docs/site/contents.md"]
myst_heading_anchors = 3
smartquotes = False  # A quoted option must be fit to paste.

default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": FOREIGN_BASES}
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"
# Every link must lead somewhere, except the parameters' types, which are written as prose.
nitpicky = True
nitpick_ignore_regex = [("py:(class|obj)", ".*")]

html_theme = "furo"
html_title = f"{project} {release}"
html_theme_options = {"light_css_variables": {"code-font-size": "11.5px"}}  # 100 columns fit.
html_extra_path = ["index.html"]
html_show_copyright = False
html_copy_source = False


def add_contents(app, page, source):
    """The README stays plain Markdown, for the readers who see it elsewhere."""
    if page == root_doc:
        source[0] += "\n" + Path(app.confdir, "contents.md").read_text()


def setup(app):
    app.connect("source-read", add_contents)
