"""The weighted IBP fitted to a table of units by features: estimates, forecasts and checks."""
