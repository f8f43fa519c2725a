"""A symbolic link to another target's file."""

def _symlink_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.file.target)
    return [DefaultInfo(files = depset([link]), runfiles = ctx.runfiles([link, ctx.file.target]))]

symlink = rule(
    _symlink_impl,
    doc = "Creates a link with the rule's name.",
    attrs = {"target": attr.label(allow_single_file = True, mandatory = True)},
)
