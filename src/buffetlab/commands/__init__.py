"""One module a subcommand. Each imports its heavy work late, so that `--help` is instant."""
