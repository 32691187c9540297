"""Published figures. A package of their own, so that adding one changes no cache key."""
