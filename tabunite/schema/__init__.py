"""What a table is: its columns, rules and formats, and how they are fitted."""
