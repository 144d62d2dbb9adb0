"""An adapter and rows in, evidence out: likelihoods, answers and attacks."""
