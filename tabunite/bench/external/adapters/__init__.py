"""Programs for other Python environments. They import nothing from TabUnite."""
