"""One statement each: its statistic, its law, its control."""
