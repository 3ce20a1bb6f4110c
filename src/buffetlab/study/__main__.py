"""`python -m buffetlab.study`: the tools for a finished study."""

from buffetlab.cli.study import tools

if __name__ == "__main__":
    tools()
