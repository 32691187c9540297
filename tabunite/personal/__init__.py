"""How people's names and contact details are written, in the main languages and scripts."""
