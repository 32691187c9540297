"""The TabUnite paper's flows and diffusions."""
