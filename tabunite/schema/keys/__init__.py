"""The keys of related tables: what is declared, what is inferred, and whether it holds."""
