"""From a process and its claims to samples, measures and verdicts, all in memory. It knows no model."""
