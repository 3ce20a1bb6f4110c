"""1/2-stable Poisson-Kingman priors: the total mass, the sticks given it, and `prior`, which joins them."""
