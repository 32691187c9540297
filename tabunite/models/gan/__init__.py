"""Four tabular GANs on one adversarial loop, and the VSA wrapper that any of them takes."""
