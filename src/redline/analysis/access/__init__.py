"""Who may reach an endpoint or a bean, and when."""
