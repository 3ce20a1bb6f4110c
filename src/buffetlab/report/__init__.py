"""From verdicts to an out folder of tables, figures and pages. Nothing here knows a model."""
