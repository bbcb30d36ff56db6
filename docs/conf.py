"""Settings for the manual's site: `python -m uv run --group docs sphinx-build docs site`."""

project = html_title = "humanbandit"
extensions = ["cyclopts.ext.sphinx", "myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
highlight_language = "text"
myst_heading_anchors = 3
napoleon_use_ivar = True
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
_INTERNAL = (
    "admits, check, deal, default_on, each_arms, follows_rewards, from_dict, is_bounded, kernel, "
    "labelling, labels_at, noise_by_arm, of, on, on_scale, options, prior_log_density, "
    "prior_quantile, require_fittable, reward_range, single, tables, to_dict, usable_model, "
    "values, who, work"
)
autodoc_default_options = {"members": True, "exclude-members": _INTERNAL}
