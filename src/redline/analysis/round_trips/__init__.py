"""Which calls wait for a database or a remote service, by themselves or through helpers."""
