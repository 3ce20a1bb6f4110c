"""1/2-stable Poisson-Kingman priors and their samplers."""
