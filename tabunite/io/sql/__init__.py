"""Databases. SQLAlchemy and the drivers are imported only when one is opened."""
