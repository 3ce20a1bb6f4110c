"""One module a subcommand. Each imports its heavy work lazily, so that `--help` is instant."""
