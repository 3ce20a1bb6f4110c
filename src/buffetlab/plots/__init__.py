"""The style sheet, and the lettered panels, axes and legends that all figures are made of."""
